#include "input/number.hpp"

#include "input/limits.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

namespace fit {

namespace {

using namespace std::string_view_literals;

constexpr std::string_view digits = "0123456789";
constexpr std::string_view unicode_minus = "\xe2\x88\x92";

/// Three kinds of space, two of apostrophe, and the two marks.
constexpr std::array separators{" "sv, "\xc2\xa0"sv, "\xe2\x80\xaf"sv, "'"sv, "\xe2\x80\x99"sv,
                                ","sv, "."sv};

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc{} || rest != text.data() + text.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

std::size_t digits_at_start(std::string_view text) {
  return std::min(text.find_first_not_of(digits), text.size());
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start))
    return false;
  text.remove_prefix(start.size());
  return true;
}

/// Moves the digits before the decimal mark to `plain`. Returns false if they are badly grouped.
bool take_whole_part(std::string_view& text, decimal_mark mark, std::string& plain) {
  std::size_t first = digits_at_start(text);
  bool may_be_grouped = first >= 1 && first <= 3 && text.front() != '0';
  plain += text.substr(0, first);
  text.remove_prefix(first);
  if (!may_be_grouped || text.starts_with(static_cast<char>(mark)))
    return true;
  for (std::string_view separator : separators) {
    if (!text.starts_with(separator))
      continue;
    for (; take(text, separator); text.remove_prefix(3)) {
      if (digits_at_start(text) != 3)
        return false;
      plain += text.substr(0, 3);
    }
    break;
  }
  return true;
}

} // namespace

std::optional<double> number_in(std::string_view text, decimal_mark mark) {
  if (text.size() > limits::number_bytes)
    return std::nullopt;
  if (mark == decimal_mark::point)
    if (std::optional<double> value = plain_number(text))
      return value;

  std::string plain = take(text, "-") || take(text, unicode_minus) ? "-" : "";
  if (plain.empty())
    take(text, "+");
  if (text.starts_with('-') || !take_whole_part(text, mark, plain) ||
      text.find(static_cast<char>(opposite(mark))) != std::string_view::npos)
    return std::nullopt;
  plain += text;
  std::ranges::replace(plain, static_cast<char>(mark), '.');
  return plain_number(plain);
}

bool is_number(std::string_view text) {
  return number_in(text, decimal_mark::point) || number_in(text, decimal_mark::comma);
}

std::optional<decimal_mark> mark_shown_by(std::string_view text) {
  bool with_point = number_in(text, decimal_mark::point).has_value();
  if (with_point == number_in(text, decimal_mark::comma).has_value())
    return std::nullopt;
  return with_point ? decimal_mark::point : decimal_mark::comma;
}

} // namespace fit
