#pragma once

#include "cli/settings.hpp"

#include <optional>
#include <stdexcept>

namespace pauli {

/// A command line that cannot be obeyed.
class command_line_error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The settings, or nothing if the help or the version was asked for and has been printed.
std::optional<settings> read_command_line(int argc, const char* const* argv);

} // namespace pauli
