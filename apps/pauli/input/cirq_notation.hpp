#pragma once

#include "input/lexer.hpp"
#include "input/term_collector.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace pauli {

/// The names in the comment `// Qubits: [q(0, 1), a]` that Cirq puts into OpenQASM, as `0,1` and
/// `a`. Empty unless there is such a comment with a name for each of the `qubits`.
std::vector<std::string> cirq_qubit_names(std::string_view program, int qubits);

/// Reads the qubit of a factor such as `X(q(0))`, from after the token `letter`.
void read_cirq_factor(lexer& input, const token& letter, term_collector& terms);

/// Reads `cirq.X(cirq.LineQubit(0))`, `cirq.PauliString()` or a `cirq.DensePauliString`, from after
/// the word `cirq`. Returns the coefficient that it brings along.
double read_cirq_object(lexer& input, term_collector& terms);

/// Reads the `repr` of a `cirq.PauliSum`, if that is next.
bool accept_cirq_sum(lexer& input, term_collector& terms);

} // namespace pauli
