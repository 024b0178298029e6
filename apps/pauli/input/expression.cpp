#include "input/expression.hpp"

#include "input/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>

namespace pauli {

namespace {

struct function {
  std::string_view name;
  double (*apply)(double);
};

constexpr auto functions = std::to_array<function>({
    {"sin", [](double x) { return std::sin(x); }},
    {"cos", [](double x) { return std::cos(x); }},
    {"tan", [](double x) { return std::tan(x); }},
    {"asin", [](double x) { return std::asin(x); }},
    {"acos", [](double x) { return std::acos(x); }},
    {"atan", [](double x) { return std::atan(x); }},
    {"exp", [](double x) { return std::exp(x); }},
    {"ln", [](double x) { return std::log(x); }},
    {"sqrt", [](double x) { return std::sqrt(x); }},
    {"arcsin", [](double x) { return std::asin(x); }},
    {"arccos", [](double x) { return std::acos(x); }},
    {"arctan", [](double x) { return std::atan(x); }},
    {"log", [](double x) { return std::log(x); }},
    {"floor", [](double x) { return std::floor(x); }},
    {"ceiling", [](double x) { return std::ceil(x); }},
});

} // namespace

/// Recursive descent. A power binds tighter than a sign on its left, and groups to the right.
class expression::parser {
public:
  parser(lexer& input, const name_positions& parameters, const name_values& constants,
         std::vector<operation>& program)
      : input_{input}, parameters_{parameters}, constants_{constants}, program_{program} {}

  void sum() {
    product();
    while (input_.accept("+") || input_.accept("-")) {
      opcode code = input_.previous().text == "+" ? opcode::add : opcode::subtract;
      product();
      program_.push_back({code});
    }
  }

private:
  void product() {
    signed_power();
    while (input_.accept("*") || input_.accept("/")) {
      opcode code = input_.previous().text == "*" ? opcode::multiply : opcode::divide;
      signed_power();
      program_.push_back({code});
    }
  }

  // Every recursion passes through here.
  void signed_power() {
    if (depth_++ > limits::nesting)
      input_.fail(input_.peek(),
                  fmt::format("the expression nests more than {} deep", limits::nesting));
    if (input_.accept("-")) {
      signed_power();
      program_.push_back({opcode::negate});
    } else if (input_.accept("+")) {
      signed_power();
    } else {
      operand();
      if (input_.is_qasm3() && input_.peek().text == "^")
        input_.fail(input_.peek(), "'^' is not a power in OpenQASM 3: write '**'");
      if (input_.accept("^") || input_.accept("**")) {
        signed_power();
        program_.push_back({opcode::power});
      }
    }
    --depth_;
  }

  void operand() {
    if (input_.accept("(")) {
      sum();
      input_.expect(")");
    } else if (input_.peek().kind == token_kind::name) {
      named(input_.take());
    } else {
      program_.push_back({opcode::constant, 0, input_.expect_number("a number")});
    }
  }

  void named(const token& name) {
    auto called = std::ranges::find(functions, name.text, &function::name);
    if (called != functions.end() && input_.accept("(")) {
      sum();
      input_.expect(")");
      program_.push_back(
          {opcode::function, static_cast<std::uint32_t>(called - functions.begin())});
    } else if (auto parameter = parameters_.find(name.text); parameter != parameters_.end()) {
      program_.push_back({opcode::parameter, parameter->second});
    } else if (auto constant = constants_.find(name.text); constant != constants_.end()) {
      program_.push_back({opcode::constant, 0, constant->second});
    } else if (name.text == "pi") {
      program_.push_back({opcode::constant, 0, std::numbers::pi});
    } else {
      input_.fail(name, fmt::format("{} is not a known value or function", shown(name.text)));
    }
  }

  lexer& input_;
  const name_positions& parameters_;
  const name_values& constants_;
  std::vector<operation>& program_;
  int depth_ = 0;
};

expression::expression(lexer& input, const name_positions& parameters,
                       const name_values& constants) {
  parser{input, parameters, constants, program_}.sum();
}

double expression::evaluate(std::span<const double> parameters, std::vector<double>& stack) const {
  auto combine = [&](auto binary) {
    double right = stack.back();
    stack.pop_back();
    stack.back() = binary(stack.back(), right);
  };
  stack.clear();
  for (const operation& each : program_) {
    switch (each.code) {
    case opcode::constant:
      stack.push_back(each.constant);
      break;
    case opcode::parameter:
      stack.push_back(parameters[each.index]);
      break;
    case opcode::function:
      stack.back() = functions[each.index].apply(stack.back());
      break;
    case opcode::negate:
      stack.back() = -stack.back();
      break;
    case opcode::add:
      combine(std::plus{});
      break;
    case opcode::subtract:
      combine(std::minus{});
      break;
    case opcode::multiply:
      combine(std::multiplies{});
      break;
    case opcode::divide:
      combine(std::divides{});
      break;
    case opcode::power:
      combine([](double base, double exponent) { return std::pow(base, exponent); });
      break;
    }
  }
  return stack.back();
}

double read_constant(lexer& input, const name_values& constants) {
  std::vector<double> stack;
  double value = expression{input, {}, constants}.evaluate({}, stack);
  if (!std::isfinite(value))
    input.fail(input.previous(), "the value is not a finite number");
  return value;
}

std::int64_t read_integer(lexer& input, const name_values& constants, std::string_view what) {
  if (!input.is_qasm3())
    return input.expect_whole_number(what);
  double value = read_constant(input, constants);
  if (value != std::floor(value) || std::abs(value) > INT32_MAX)
    input.fail(input.previous(), fmt::format("{} cannot be {}", value, what));
  return static_cast<std::int64_t>(value);
}

} // namespace pauli
