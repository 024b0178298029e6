#pragma once

#include "field.hpp"

#include <span>

namespace heat {

/// Reads a PNG's brightness: black or clear is 0, and white is 1. Throws `input_error`.
field read_picture(const std::string& path);

/// Writes a colour PNG that runs from black at 0 to pale yellow at the warmest cell. If that
/// fails, a file that was at `path` is as it was.
void write_picture(const std::string& path, grid_size size, std::span<const double> cells);

} // namespace heat
