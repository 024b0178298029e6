#pragma once

#include "common/input_error.hpp"
#include "common/text.hpp"

#include <string_view>

namespace pauli {

using app::input_error;
using app::shown;

/// What errors call the file at `path`.
constexpr std::string_view source_name(std::string_view path) {
  return path == "-" ? "standard input" : path;
}

} // namespace pauli
