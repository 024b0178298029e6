#pragma once

#include "job/job_driver.hpp"

namespace caf {
class actor;
class actor_system;
} // namespace caf

namespace actors::detail {

/// A job whose actors are CAF's.
class caf_job : public job_driver {
public:
  /// The present actors, to monitor or to stop. The job must have no failure.
  virtual caf::actor rank_handle(int index) const = 0;
  virtual caf::actor progress_handle() const = 0;
  virtual caf::actor supervisor_handle() const = 0;
};

/// Starts a job in an application's actor system, which must outlive it. Throws `error`.
std::unique_ptr<caf_job> start_job_in(caf::actor_system& system, settings chosen);

} // namespace actors::detail
