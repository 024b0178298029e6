#pragma once

#include <cstddef>
#include <string>

namespace command {

/// Prints the saved report at `path`, or on standard input for "-", with `calls` rows of history.
void explain(const std::string& path, std::size_t calls);

} // namespace command
