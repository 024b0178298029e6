#pragma once

#include "circuit/circuit.hpp"
#include "circuit/pauli.hpp"
#include "input/lexer.hpp"

#include <cstdint>
#include <string_view>

namespace pauli {

/// Which end of a bare string such as `IIZX` is qubit 0.
enum class string_order : std::uint8_t { unknown, first_is_0, last_is_0 };

/// Reads a sum such as `0.5 Z0 Z1 - 0.25 X2`, or what Qiskit, OpenFermion or Cirq prints, on the
/// qubits of `target`. Adds up equal products. Throws an `input_error` that names `source` and the
/// cause.
observable read_observable(std::string_view text, std::string_view source, text_origin origin,
                           const circuit& target, string_order order = string_order::unknown);

/// The same on `qubits` qubits that have nothing but their numbers.
observable read_observable(std::string_view text, std::string_view source, text_origin origin,
                           int qubits, string_order order = string_order::unknown);

} // namespace pauli
