#pragma once

#include "circuit/circuit.hpp"

#include <string_view>

namespace pauli {

/// Reads an OpenQASM 2 or 3 program, leaving out barriers, final measurements and resets of
/// untouched qubits. Throws an `input_error` that names `source`, the line and the cause.
circuit read_qasm(std::string_view text, std::string_view source);

} // namespace pauli
