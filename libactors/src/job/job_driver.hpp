#pragma once

#include "job/local_rank.hpp"
#include "job/settings.hpp"

#include <system_error>

namespace actors::detail {

class job;

/// The actors of one process of a job, as the code that is free of CAF sees them. It knows a rank
/// by its index among the ranks of the process.
class job_driver {
public:
  /// No body may be running. It waits for the actors, so it must not run on one of CAF's workers.
  virtual ~job_driver() = default;

  /// Tells the actors to end, and returns whether they have within `limit`. No body may be running.
  virtual bool stop(std::chrono::milliseconds limit) = 0;

  /// The job that the actors work for.
  virtual job& driven() = 0;

  // For that job. Messages from one sender to one actor arrive in order. All of these may throw.

  virtual void to_rank(int index, rank_message message) = 0;
  virtual void to_progress_actor(int index, engine_message message) = 0;
  virtual void to_supervisor(int from, supervisor_message message) = 0;

  /// It does nothing if there is one.
  virtual void start_progress_actor() = 0;

  /// Spawns a successor for each actor that has died.
  virtual void replace_dead_actors() = 0;
};

/// Starts a job in an actor system of its own. Throws `error`.
std::unique_ptr<job_driver> start_job(settings chosen);

/// Returns `start()`, and turns a lack of threads or memory into an `error`.
template <class Start>
auto or_cannot_start(Start start) {
  try {
    return start();
  } catch (const std::system_error& problem) {
    throw error{std::string{"the job cannot start a thread or get another resource: "} +
                problem.what()};
  } catch (const std::bad_alloc&) {
    throw error{"the job cannot start: out of memory"};
  }
}

} // namespace actors::detail
