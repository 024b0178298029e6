#pragma once

#include <optional>
#include <string_view>

namespace fit {

enum class decimal_mark : char { point = '.', comma = ',' };

constexpr decimal_mark opposite(decimal_mark mark) {
  return mark == decimal_mark::point ? decimal_mark::comma : decimal_mark::point;
}

constexpr std::string_view name_of(decimal_mark mark) {
  return mark == decimal_mark::point ? "point" : "comma";
}

/// The finite number that `text` is with this decimal mark. The opposite mark, a blank or an
/// apostrophe may set off thousands.
std::optional<double> number_in(std::string_view text, decimal_mark mark);

/// Whether `text` is a number with either mark.
bool is_number(std::string_view text);

/// The decimal mark that `text` must have: none for 12, for 1,234, or for what is not a number.
std::optional<decimal_mark> mark_shown_by(std::string_view text);

} // namespace fit
