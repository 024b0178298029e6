#pragma once

#include "circuit/circuit.hpp"
#include "circuit/rotation_list.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace pauli {

struct control {
  qubit_index qubit = 0;
  /// Whether the gate acts where the qubit is 1, or where it is 0.
  bool is_on_one = true;
};

/// Appends the gate `name`, which applies `turns` to `targets` where all `controls` agree.
/// It becomes several gates if it has more than `max_gate_qubits` or `max_gate_rotations`.
/// Returns the global phase that they lack.
double append_controlled(std::vector<gate>& out, std::string_view name, const rotation_list& turns,
                         std::span<const control> controls, std::span<const qubit_index> targets);

} // namespace pauli
