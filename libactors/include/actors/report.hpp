#pragma once

#include "actors/detail/export.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace actors {

/// Turns a saved report back into text, followed by the last `calls` calls of the ranks' histories
/// side by side. Throws `error`, with the cause, if `json` is not a report that it can read.
ACTORS_EXPORT std::string explain(std::string_view json, std::size_t calls = 16);

} // namespace actors
