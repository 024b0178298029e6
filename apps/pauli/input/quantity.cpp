#include "input/quantity.hpp"

#include "input/expression.hpp"
#include "input/input_error.hpp"
#include "input/lexer.hpp"

#include <fmt/core.h>

#include <cmath>

namespace pauli {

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

} // namespace pauli
