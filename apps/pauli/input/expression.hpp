#pragma once

#include "input/lexer.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace pauli {

/// The position of each name in a gate's list of parameters or qubits.
using name_positions = std::unordered_map<std::string_view, std::uint32_t>;

/// The constants that a program has declared.
using name_values = std::unordered_map<std::string_view, double>;

/// A real-valued OpenQASM expression, compiled to postfix form.
class expression {
public:
  /// Reads one expression, which may use `pi` and the names in `parameters` and `constants`.
  expression(lexer& input, const name_positions& parameters, const name_values& constants = {});

  explicit expression(double value) : program_{{opcode::constant, 0, value}} {}

  /// The value, which may be infinite or not a number. `stack` is scratch space.
  double evaluate(std::span<const double> parameters, std::vector<double>& stack) const;

  /// The number of operations.
  std::size_t size() const { return program_.size(); }

private:
  enum class opcode : std::uint8_t {
    constant,
    parameter,
    function,
    negate,
    add,
    subtract,
    multiply,
    divide,
    power,
  };

  struct operation {
    opcode code;
    /// Of a parameter or a function.
    std::uint32_t index = 0;
    double constant = 0;
  };

  class parser;

  std::vector<operation> program_;
};

/// Reads an expression without parameters, whose value must be finite.
double read_constant(lexer& input, const name_values& constants = {});

/// Reads a size, an index or a count, as which OpenQASM 3 also takes an expression.
std::int64_t read_integer(lexer& input, const name_values& constants, std::string_view what);

} // namespace pauli
