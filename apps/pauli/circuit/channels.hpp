#pragma once

#include "circuit/noise.hpp"

#include <span>
#include <vector>

namespace pauli {

/// A Pauli product that noise applies, with its probability or its rate.
using pauli_error = observable_term;

/// Replaces the state of qubits 0 to `qubits` - 1 by the maximally mixed one with this probability.
pauli_channel depolarizing_channel(std::size_t qubits, double probability);

/// Applies at most one of `errors`, which are on qubits 0 to `qubits` - 1.
pauli_channel exclusive_errors(std::size_t qubits, std::span<const pauli_error> errors);

/// The exponential of the Lindbladian that takes a state R to the sum of rate * (P R P - R).
std::vector<channel> lindblad_channels(std::span<const pauli_error> generators);

} // namespace pauli
