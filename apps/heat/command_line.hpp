#pragma once

#include "settings.hpp"

namespace heat {

/// Returns nothing if it has printed the help or the version.
std::optional<settings> read_command_line(int argc, const char* const* argv);

} // namespace heat
