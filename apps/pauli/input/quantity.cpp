#include "input/quantity.hpp"

#include "input/expression.hpp"
#include "input/input_error.hpp"
#include "input/lexer.hpp"

#include <fmt/core.h>

#include <cmath>

namespace pauli {

namespace {

constexpr std::string_view size_prefixes = "KMGT";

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

actors::budget read_budget(std::string_view text, std::string_view option) {
  try {
    return actors::budget::parse(text);
  } catch (const actors::usage_error& problem) {
    throw input_error{option, problem.what()};
  }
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
