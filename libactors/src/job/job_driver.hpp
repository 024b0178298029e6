#pragma once

#include "actors/detail/assignment.hpp"
#include "job/settings.hpp"

#include <functional>
#include <memory>

namespace actors::detail {

/// A job together with the actors that drive it.
class host {
public:
  /// No body may be running. It waits for the actors, so it must not run on one of CAF's workers.
  virtual ~host() = default;

  /// Runs `work` on all ranks, and then calls `on_end`, on the supervisor's thread, with the job's
  /// first verdict or null. One body runs at a time.
  virtual void assign(body& work, std::function<void(std::shared_ptr<const verdict>)> on_end) = 0;

  /// Has a rank's actor do `work` before any body that is assigned later. None may be running.
  virtual void send_rank_task(int rank, rank_task work) = 0;

  /// Breaks every communicator of the body under way.
  virtual void cancel() = 0;
};

/// Starts a job in an actor system of its own. Throws `usage_error`.
std::unique_ptr<host> start_host(settings chosen);

} // namespace actors::detail
