#include "input/coefficient.hpp"

#include "input/limits.hpp"

#include <fmt/core.h>

#include <cmath>

namespace pauli {

namespace {

bool is_sign(const token& next) {
  return next.text == "+" || next.text == "-";
}

bool is_imaginary_unit(const token& next) {
  return next.text == "j" || next.text == "J" || next.text == "im";
}

/// Qiskit prints a negative zero as `+-0j`.
double read_signed(lexer& input) {
  double sign = 1;
  for (int signs = 0; signs < 2 && is_sign(input.peek()); ++signs)
    sign *= input.take().text == "-" ? -1 : 1;
  return sign * input.expect_number("a number");
}

bool starts_imaginary_part(const lexer& input) {
  if (!is_sign(input.peek()) || input.peek().line != input.previous().line)
    return false;
  lexer ahead = input;
  ahead.take();
  ahead.accept("-");
  return ahead.take().kind == token_kind::number && is_imaginary_unit(ahead.peek());
}

} // namespace

std::complex<double> read_complex(lexer& input) {
  std::complex<double> value = read_signed(input);
  if (is_imaginary_unit(input.peek()))
    value = {0, value.real()};
  else if (starts_imaginary_part(input))
    value.imag(read_signed(input));
  else
    return value;
  input.take();
  return value;
}

bool accept_numpy_type(lexer& input) {
  if (!input.accept("np"))
    return false;
  input.expect(".");
  input.expect_name("a type such as complex128");
  input.expect("(");
  return true;
}

void check_coefficient(const lexer& input, double value) {
  if (std::abs(value) > limits::coefficient)
    input.fail(input.previous(),
               fmt::format("the coefficient is over {}, the limit", limits::coefficient));
}

bool starts_coefficient(const lexer& input) {
  const token& next = input.peek();
  if (next.text != "(")
    return next.kind == token_kind::number || next.text == "np";
  lexer ahead = input;
  ahead.take();
  if (is_sign(ahead.peek()))
    ahead.take();
  return ahead.peek().kind == token_kind::number;
}

double read_coefficient(lexer& input) {
  if (input.peek().text == ".")
    input.fail(input.peek(), "NumPy has left out coefficients as '...': print the operator's "
                             "to_list(), which has them all");
  if (input.peek().text == "ParameterExpression")
    input.fail(input.peek(), "a coefficient is a 'ParameterExpression': assign the parameters");
  bool has_parentheses = accept_numpy_type(input) || input.accept("(");
  std::complex<double> value = read_complex(input);
  if (std::abs(value.imag()) > 1e-14 * std::abs(value.real()))
    input.fail(input.previous(),
               fmt::format("the coefficient ({}{:+}j) has an imaginary part: an observable must be "
                           "Hermitian, with real coefficients",
                           value.real(), value.imag()));
  check_coefficient(input, value.real());
  if (has_parentheses)
    input.expect(")");
  return value.real();
}

} // namespace pauli
