#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace actors::detail {

/// `text` on one line: control characters and bytes that are not UTF-8 become escapes.
std::string printable(std::string_view text);

/// `printable(text)` in double quotes, with the middle of a very long text left out.
std::string in_quotes(std::string_view text);

/// An ascending list such as `rank 2` or `ranks 0-1, 3-7`, cut short where it will not fold.
std::string rank_list(std::span<const int> ranks);

/// Such as `250 ms`, `30 s` or `10 min`.
std::string duration_text(std::chrono::duration<double> length);

using row = std::vector<std::string>;

/// `rows` as lines that start with `indent`, with their cells lined up.
std::string columns(const std::vector<row>& rows, std::string_view indent);

} // namespace actors::detail
