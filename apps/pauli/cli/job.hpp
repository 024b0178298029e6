#pragma once

#include "cli/settings.hpp"
#include "common/program.hpp"

namespace pauli {

/// Reads the input, runs this process's ranks and prints the job's report.
void run_job(app::program& program, const settings& chosen);

} // namespace pauli
