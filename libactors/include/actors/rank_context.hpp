#pragma once

#include "actors/communicator.hpp"
#include "actors/device.hpp"

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <typeindex>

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
  /// @private
  rank_context(std::shared_ptr<detail::engine> engine, communicator world);
  rank_context(const rank_context&) = delete;
  rank_context& operator=(const rank_context&) = delete;

  /// The communicator of all ranks that the job started with.
  communicator& world() { return world_; }

  /// What this rank computes on. In a blocking body this also makes its GPU the current one.
  device_context& device();

  /// Declares that this rank is about to be away for long, as when it alone prepares data. Warnings
  /// and the time-out count from the end of the phase.
  /// @param allowance The phase ends after this long, if the returned object still lives.
  /// @throws usage_error if `allowance` is negative.
  phase long_phase(std::chrono::duration<double> allowance = std::chrono::duration<double>::max());

  /// This rank's own `T`, which lasts from one task of a `group` to the next.
  /// @param arguments What the first use makes it from. Later uses ignore them.
  /// @throws usage_error if there is no `T` yet, no arguments, and no default constructor.
  template <class T, class... Arguments>
  T& state(Arguments&&... arguments) {
    std::shared_ptr<void>& slot = states_[typeid(T)];
    if (!slot) {
      if constexpr (std::is_constructible_v<T, Arguments...>)
        slot = std::make_shared<T>(std::forward<Arguments>(arguments)...);
      else if constexpr (sizeof...(Arguments) == 0)
        throw usage_error{"the rank has no " + std::string{detail::name_of<T>()} + " yet"};
      else
        static_assert(sizeof(T) == 0, "the state cannot be made from these arguments");
    }
    return *static_cast<T*>(slot.get());
  }

private:
  std::shared_ptr<detail::engine> engine_;
  communicator world_;
  device_context device_;
  std::map<std::type_index, std::shared_ptr<void>> states_;
};

} // namespace actors
