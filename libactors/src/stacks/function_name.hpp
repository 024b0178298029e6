#pragma once

#include <string>

namespace actors::detail {

/// The qualified name in a symbol, such as `mesh::refine` or `main::{lambda#1}`: demangled, and
/// without its return type, template arguments, parameters and the compiler's suffixes.
std::string function_name(const char* symbol);

} // namespace actors::detail
