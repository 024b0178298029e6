#pragma once

#include "circuit/circuit.hpp"

#include <numbers>

namespace pauli {

inline constexpr int kicked_ising_qubits = 127;
inline constexpr double default_kick_angle = 7 * std::numbers::pi / 32;

/// The kicked Ising experiment on IBM's 127-qubit heavy-hex lattice. Each step is rx(kick_angle)
/// on every qubit, then rzz(-pi/2) on every edge, in three layers of disjoint edges.
circuit kicked_ising(int steps, double kick_angle = default_kick_angle);

} // namespace pauli
