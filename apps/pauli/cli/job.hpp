#pragma once

#include "cli/report.hpp"
#include "cli/settings.hpp"

#include <optional>

namespace pauli {

/// Reads the input and runs this process's ranks. Only the process with rank 0 gets the report.
std::optional<report> run_job(const settings& chosen);

} // namespace pauli
