#pragma once

#include "circuit/experiment.hpp"

#include <string_view>

namespace pauli {

/// Reads the value of `--ones`: the qubits that start in 1, such as `1,3,8-11`, or `@FILE`.
/// This and `read_state` throw `input_error`.
product_state read_ones(std::string_view text, int qubits);

/// Reads the value of `--state`, such as `+`, or `0-3:+ 7:1 8:(pi/3,0)`, or `@FILE`.
product_state read_state(std::string_view text, int qubits);

} // namespace pauli
