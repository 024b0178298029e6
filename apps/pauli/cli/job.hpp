#pragma once

#include "cli/settings.hpp"
#include "common/program.hpp"

namespace pauli {

struct back_end;

/// Runs this process's ranks, which read the input, and prints the job's report. A rank whose
/// device suits `system`, which may be null, computes with that. Any other uses the engine for the
/// CPU.
void run_job(app::program& program, const settings& chosen, const back_end* system);

} // namespace pauli
