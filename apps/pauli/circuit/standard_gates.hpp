#pragma once

#include "circuit/circuit.hpp"
#include "circuit/rotation_list.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pauli {

/// A gate that needs no definition.
struct gate_kind {
  std::string_view name;
  int parameters = 0;
  int qubits = 0;
  /// Appends the gate's rotations, of which there are at most `max_gate_rotations`.
  void (*lower)(rotation_list& out, const gate_parameters& values) = nullptr;
};

/// A gate that comes from modifiers or from a matrix.
struct derived_gate {
  std::string name;
  std::size_t qubits = 0;
  std::vector<rotation> rotations;
};

inline constexpr int max_gate_rotations = 63;

/// U, CX, qelib1.inc and Qiskit's additions to it.
std::span<const gate_kind> standard_gates();

/// What OpenQASM 3 has besides: gphase, the rest of stdgates.inc, and Braket's gates.
std::span<const gate_kind> version_3_gates();

/// The gate called `name` in either list, or null.
const gate_kind* find_standard_gate(std::string_view name);

/// All names of the standard gate `name`, such as `CX`, `cx` and `cnot`; none if there is no such.
std::vector<std::string_view> names_of_gate(std::string_view name);

/// The name by which a rule of noise refers to the gate.
inline std::string_view name_of(const gate& applied) {
  return applied.derived ? applied.derived->name : applied.kind->name;
}

inline std::span<const qubit_index> qubits_of(const gate& applied) {
  return std::span{applied.qubits}.first(applied.derived ? applied.derived->qubits
                                                         : applied.kind->qubits);
}

/// Appends the gate's rotations, of which there are at most `max_gate_rotations`.
void lower(const gate& applied, rotation_list& out);

/// Whether the gate only stands for waiting, as `id` and `delay` do.
bool is_idle(const gate& applied);

} // namespace pauli
