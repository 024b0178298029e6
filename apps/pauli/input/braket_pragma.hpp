#pragma once

#include "circuit/unitary.hpp"
#include "input/lexer.hpp"
#include "input/register_table.hpp"

#include <optional>
#include <vector>

namespace pauli {

/// The gate of a `#pragma braket unitary`.
struct matrix_gate {
  token name;
  unitary matrix;
  std::vector<operand> operands;
};

/// Takes a directive, and returns its gate if it is one. Fails for any other of Braket's pragmas
/// that would change the state. Those of other tools, and annotations, are passed over.
std::optional<matrix_gate> read_directive(lexer& input, register_table& registers);

} // namespace pauli
