#pragma once

#include "circuit/pauli.hpp"

#include <array>
#include <vector>

namespace pauli {

inline constexpr int max_gate_qubits = 5;
inline constexpr int max_gate_parameters = 4;

using gate_parameters = std::array<double, max_gate_parameters>;

struct gate_kind;

/// One standard gate applied to distinct qubits. Unused parameters and qubits are zero.
struct gate {
  const gate_kind* kind = nullptr;
  gate_parameters parameters{};
  std::array<qubit_index, max_gate_qubits> qubits{};

  bool operator==(const gate&) const = default;
};

/// Standard gates in the order they act on |0...0>.
struct circuit {
  int qubits = 0;
  std::vector<gate> gates;

  bool operator==(const circuit&) const = default;
};

} // namespace pauli
