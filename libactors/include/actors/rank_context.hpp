#pragma once

#include "actors/communicator.hpp"
#include "actors/device.hpp"

#include <chrono>
#include <memory>
#include <string>

namespace actors {

namespace detail {
class engine;
} // namespace detail

/// While this lives, its rank is not late, however long others wait for it.
class ACTORS_EXPORT [[nodiscard]] phase {
public:
  phase(const phase&) = delete;
  phase& operator=(const phase&) = delete;
  ~phase();

private:
  friend class rank_context;

  phase(std::shared_ptr<detail::engine> engine, std::chrono::duration<double> allowance);

  std::shared_ptr<detail::engine> engine_;
  std::chrono::steady_clock::time_point outer_deadline_;
};

/// What a rank's body is given: its place in the job.
class ACTORS_EXPORT rank_context {
public:
  rank_context(std::shared_ptr<detail::engine> engine, communicator world);
  rank_context(const rank_context&) = delete;
  rank_context& operator=(const rank_context&) = delete;

  /// The communicator of all ranks that the job started with.
  communicator& world() { return world_; }

  /// What this rank computes on. In a blocking body this also makes its GPU the current one.
  device_context& device();

  /// Declares that this rank is about to be away for long, as when it alone prepares data. Warnings
  /// and the time-out count from the end of the phase, or from the end of `allowance` if sooner.
  phase long_phase(std::chrono::duration<double> allowance = std::chrono::duration<double>::max());

private:
  std::shared_ptr<detail::engine> engine_;
  communicator world_;
  device_context device_;
};

} // namespace actors
