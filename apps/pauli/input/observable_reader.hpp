#pragma once

#include "circuit/pauli.hpp"
#include "input/lexer.hpp"

#include <cstdint>
#include <string_view>

namespace pauli {

/// Which end of a bare string such as `IIZX` is qubit 0.
enum class string_order : std::uint8_t { unknown, first_is_0, last_is_0 };

/// Reads a sum such as `0.5 Z0 Z1 - 0.25 X2` on a circuit of `qubits` qubits, adding up equal
/// products. Throws an `input_error` that names `source` and the cause.
observable read_observable(std::string_view text, std::string_view source, text_origin origin,
                           int qubits, string_order order = string_order::unknown);

} // namespace pauli
