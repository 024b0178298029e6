#pragma once

#include "circuit/pauli.hpp"

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace pauli {

inline constexpr int max_gate_qubits = 5;
inline constexpr int max_gate_parameters = 4;

using gate_parameters = std::array<double, max_gate_parameters>;

struct gate_kind;
struct derived_gate;

/// One gate applied to distinct qubits. Unused parameters and qubits are zero.
/// It has either a `kind`, if it is a standard gate, or is `derived`.
struct gate {
  const gate_kind* kind = nullptr;
  gate_parameters parameters{};
  std::array<qubit_index, max_gate_qubits> qubits{};
  std::shared_ptr<const derived_gate> derived = nullptr;

  bool operator==(const gate&) const = default;
};

/// A `reset` that was left out, since no gate had acted on its qubit.
struct idle_reset {
  qubit_index qubit = 0;
  std::size_t gates_before = 0;
  int line = 0;
};

/// Gates in the order they act, and what else their file says about the qubits.
struct circuit {
  int qubits = 0;
  std::vector<gate> gates;
  /// The last one of each qubit.
  std::vector<idle_reset> resets = {};
  /// What Cirq calls each qubit, if Cirq wrote the file.
  std::vector<std::string> cirq_names = {};
  /// Whether the qubits are the first of a device, which may have more.
  bool is_physical = false;

  bool operator==(const circuit& other) const {
    return qubits == other.qubits && gates == other.gates;
  }
};

} // namespace pauli
