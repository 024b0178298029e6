#pragma once

#include "circuit/experiment.hpp"

#include <string_view>

namespace pauli {

/// Throws an `input_error` if a `reset` that was left out of the circuit in the file `source`
/// would find its qubit in another state than 0, because of the start, the noise or a repeat.
void check_resets(const experiment& setup, std::string_view source);

} // namespace pauli
