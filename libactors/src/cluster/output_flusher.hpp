#pragma once

#include "cluster/launcher.hpp"

namespace actors::detail {

/// Sees to it that this process writes out what its streams have buffered before `actors run` ends
/// it, even after its last job, and that `actors run` can tell if it is stopped or in a long phase.
/// Only the first call in a process does anything.
void start_output_flusher(const std::shared_ptr<launcher_state>& launcher, int process);

} // namespace actors::detail
