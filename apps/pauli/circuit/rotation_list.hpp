#pragma once

#include "circuit/circuit.hpp"

#include <array>
#include <span>
#include <string_view>
#include <vector>

namespace pauli {

/// exp(-i angle P / 2), where P has one axis for each operand of a gate.
struct rotation {
  std::array<axis, max_gate_qubits> axes{};
  double angle = 0;
};

/// A gate written as Pauli rotations, in the order they act, up to a global phase.
/// A pattern has a letter for each operand: I, X, Y, Z, or C for a control.
class rotation_list {
public:
  /// Appends the rotation about the pattern's product, applied where all controls are 1.
  rotation_list& rotate(std::string_view pattern, double angle);

  /// Appends the phase exp(i angle) on the product's -1 eigenspace, where all controls are 1.
  rotation_list& phase(std::string_view pattern, double angle);

  std::span<const rotation> rotations() const { return rotations_; }

  void clear() { rotations_.clear(); }

private:
  std::vector<rotation> rotations_;
};

} // namespace pauli
