#include "input/quantity.hpp"

#include "input/expression.hpp"
#include "input/input_error.hpp"
#include "input/lexer.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cmath>
#include <optional>

namespace pauli {

namespace {

constexpr std::string_view size_prefixes = "KMGT";

std::optional<double> bytes_in(std::string_view unit) {
  std::string upper;
  for (char letter : unit)
    upper += static_cast<char>(std::toupper(letter));
  if (upper == "B")
    return 1;
  std::size_t prefix = size_prefixes.find(upper.front());
  std::string suffix = upper.substr(1);
  if (prefix == std::string_view::npos ||
      !(suffix.empty() || suffix == "B" || suffix == "I" || suffix == "IB"))
    return std::nullopt;
  return std::pow(suffix == "B" ? 1000 : 1024, prefix + 1);
}

} // namespace

double read_real(std::string_view text, std::string_view option) {
  lexer input{text, option, text_origin::option};
  std::vector<double> stack;
  double value = expression{input, {}}.evaluate({}, stack);
  if (input.peek().kind != token_kind::end)
    input.fail_expected("the end of the number");
  if (!std::isfinite(value))
    throw input_error{option, fmt::format("{} is not a finite number", shown(text))};
  return value;
}

std::int64_t read_count(std::string_view text, std::string_view option, std::int64_t lowest,
                        std::int64_t highest) {
  double value = read_real(text, option);
  if (value != std::floor(value) || value < static_cast<double>(lowest) ||
      value > static_cast<double>(highest))
    throw input_error{option, fmt::format("{} is not a whole number from {} to {}", shown(text),
                                          lowest, highest)};
  return static_cast<std::int64_t>(value);
}

std::uint64_t read_size(std::string_view text, std::string_view option) {
  lexer input{text, option, text_origin::option};
  double number = input.expect_number("a size such as 512MiB or 4GB");
  std::optional<double> unit =
      input.peek().kind == token_kind::name ? bytes_in(input.take().text) : 1;
  if (!unit || input.peek().kind != token_kind::end)
    throw input_error{option, fmt::format("{} is not a size such as 512MiB or 4GB", shown(text))};
  double bytes = number * *unit;
  if (bytes < 1 || bytes >= 0x1p63)
    throw input_error{option, fmt::format("the size {} is out of range", shown(text))};
  return static_cast<std::uint64_t>(bytes);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024)
    return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::size_t prefix = 0;
  for (; value >= 1024 && prefix + 1 < size_prefixes.size(); ++prefix)
    value /= 1024;
  return fmt::format("{:.1f} {}iB", value, size_prefixes[prefix]);
}

} // namespace pauli
