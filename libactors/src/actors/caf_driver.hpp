#pragma once

#include "job/job_driver.hpp"

namespace caf {
class actor_system;
} // namespace caf

namespace actors::detail {

/// Starts a job in an application's actor system, which must outlive it.
std::unique_ptr<host> start_host_in(caf::actor_system& system, settings chosen);

} // namespace actors::detail
