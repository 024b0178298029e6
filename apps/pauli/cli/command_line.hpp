#pragma once

#include "cli/settings.hpp"

#include <optional>

namespace pauli {

/// The settings, or nothing if the help or the version was asked for and has been printed.
std::optional<settings> read_command_line(int argc, const char* const* argv);

} // namespace pauli
