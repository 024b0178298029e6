#pragma once

#include "circuit/circuit.hpp"
#include "circuit/rotation_list.hpp"

#include <span>
#include <string_view>

namespace pauli {

/// A gate that needs no definition: U, CX, qelib1.inc and Qiskit's additions to it.
struct gate_kind {
  std::string_view name;
  int parameters = 0;
  int qubits = 0;
  /// Appends the gate's rotations, of which there are at most `max_gate_rotations`.
  void (*lower)(rotation_list& out, const gate_parameters& values) = nullptr;
};

inline constexpr int max_gate_rotations = 31;

std::span<const gate_kind> standard_gates();

/// The standard gate called `name`, or null.
const gate_kind* find_standard_gate(std::string_view name);

/// The name by which a rule of noise refers to the gate.
inline std::string_view name_of(const gate& applied) {
  return applied.kind->name;
}

inline std::span<const qubit_index> qubits_of(const gate& applied) {
  return std::span{applied.qubits}.first(applied.kind->qubits);
}

/// Appends the gate's rotations, of which there are at most `max_gate_rotations`.
inline void lower(const gate& applied, rotation_list& out) {
  applied.kind->lower(out, applied.parameters);
}

} // namespace pauli
