#include "actors/budget.hpp"

#include "device/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

namespace actors {

namespace {

constexpr double automatic_percent = 80;
constexpr std::array<std::string_view, 6> binary_units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};

/// `text` in lower case, without blanks of any kind or a byte order mark.
std::string squeezed(std::string_view text) {
  std::string plain = detail::lower_case(text);
  for (std::string_view blank : {" ", "\t", "\r", "\n", "\u00a0", "\u202f", "\u2009", "\ufeff"})
    for (std::size_t at = 0; (at = plain.find(blank, at)) != std::string::npos;)
      plain.erase(at, blank.size());
  return plain;
}

/// Whether `mark` cuts `digits` into thousands, as in 1,048,576.
bool is_grouped(std::string_view digits, char mark) {
  std::size_t first = digits.find(mark);
  if (first == 0 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0)
    return false;
  for (std::size_t at = first; at < digits.size(); ++at)
    if ((digits[at] == mark) != ((at - first) % 4 == 0))
      return false;
  return true;
}

/// Takes the number off the front of `text`. A long double holds every 64-bit integer exactly.
long double take_number(std::string& text) {
  std::size_t end = std::min(text.find_first_not_of("0123456789.,_'"), text.size());
  std::string digits = text.substr(0, end);
  std::erase_if(digits, [](char letter) { return letter == '_' || letter == '\''; });
  for (char mark : {',', '.'}) {
    auto marks = std::ranges::count(digits, mark);
    if (marks > 1 && is_grouped(digits, mark))
      std::erase(digits, mark);
    else if (marks == 1 && mark == ',' && is_grouped(digits, mark))
      throw usage_error{"the comma could mark thousands or decimals; leave it out, or use a point"};
  }
  std::ranges::replace(digits, ',', '.');
  text.replace(0, end, digits);
  long double number = 0;
  auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (digits.empty() || failure != std::errc{} || rest < text.data() + digits.size())
    throw usage_error{"it does not start with a positive number"};
  text.erase(0, rest - text.data());
  return number;
}

std::optional<long double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes")
    return 1;
  std::size_t power = std::string_view{"kmgtp"}.find(unit[0]);
  unit.remove_prefix(1);
  if (power == std::string_view::npos ||
      !(unit.empty() || unit == "i" || unit == "ib" || unit == "b"))
    return std::nullopt;
  return std::pow(unit == "b" ? 1000.0L : 1024.0L, static_cast<int>(power) + 1);
}

budget parse_share(double percent, std::string_view whole) {
  if (whole.starts_with("of"))
    whole.remove_prefix(2);
  if (whole.empty() || whole == "total")
    return budget::percent_of_total(percent);
  if (whole == "available" || whole == "free")
    return budget::percent_of_available(percent);
  throw usage_error{R"(a share is either "of total" or "of available")"};
}

budget parse_squeezed(std::string text) {
  if (text == "auto" || text == "automatic")
    return {};
  long double number = take_number(text);
  if (text.starts_with('%'))
    return parse_share(static_cast<double>(number), std::string_view{text}.substr(1));
  std::optional<long double> unit = bytes_in(text);
  if (!unit)
    throw usage_error{fmt::format("\"{}\" is not a unit", text)};
  if (*unit == 1 && number != std::floor(number))
    throw usage_error{"a fraction needs a unit or a percent sign"};
  long double bytes = std::round(number * *unit);
  if (bytes >= 0x1p64L)
    throw usage_error{"it does not fit in 64 bits"};
  return budget::bytes(static_cast<std::uint64_t>(bytes));
}

double checked_percent(double percent) {
  if (std::isnan(percent) || percent <= 0 || percent > 100)
    throw usage_error{fmt::format("a share must be above 0% and at most 100%, not {}%", percent)};
  return percent;
}

std::uint64_t share_of(std::uint64_t whole, double percent) {
  return static_cast<std::uint64_t>(static_cast<long double>(whole) * percent / 100);
}

} // namespace

budget budget::bytes(std::uint64_t count) {
  if (count == 0)
    throw usage_error{"a budget must be at least one byte"};
  budget made;
  made.basis_ = basis::bytes;
  made.bytes_ = count;
  return made;
}

budget budget::percent_of_total(double percent) {
  budget made;
  made.basis_ = basis::total;
  made.percent_ = checked_percent(percent);
  return made;
}

budget budget::percent_of_available(double percent) {
  budget made = percent_of_total(percent);
  made.basis_ = basis::available;
  return made;
}

budget budget::parse(std::string_view text) {
  try {
    return parse_squeezed(squeezed(text));
  } catch (const usage_error& cause) {
    throw usage_error{fmt::format("\"{}\" is not a memory budget: {} (examples: auto, 8GiB, "
                                  "512 MB, 50%, 50% of available)",
                                  text, cause.what())};
  }
}

std::string budget::to_string() const {
  if (basis_ == basis::automatic)
    return "auto";
  if (basis_ != basis::bytes)
    return fmt::format("{}% of {}", percent_, basis_ == basis::total ? "total" : "available");
  std::uint64_t count = bytes_;
  std::size_t unit = 0;
  for (; count % 1024 == 0 && unit + 1 < binary_units.size(); ++unit)
    count /= 1024;
  return fmt::format("{} {}", count, binary_units[unit]);
}

std::uint64_t budget::resolve(std::uint64_t total, std::uint64_t available) const {
  if (basis_ == basis::bytes)
    return bytes_;
  if (basis_ == basis::total)
    return share_of(total, percent_);
  return share_of(available, basis_ == basis::automatic ? automatic_percent : percent_);
}

} // namespace actors
