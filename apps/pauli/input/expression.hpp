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

/// A real-valued OpenQASM expression, compiled to postfix form.
class expression {
public:
  /// Reads one expression, which may use `pi` and the names in `parameters`.
  expression(lexer& input, const name_positions& parameters);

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

} // namespace pauli
