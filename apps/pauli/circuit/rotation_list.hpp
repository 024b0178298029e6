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

/// A gate written as Pauli rotations, in the order they act, and a global phase.
/// A pattern has a letter for each operand: I, X, Y, Z, or C for a control.
class rotation_list {
public:
  /// Appends the rotation about the pattern's product, applied where all controls are 1.
  /// Here N is a control that must be 0.
  rotation_list& rotate(std::string_view pattern, double angle);

  /// Appends the phase exp(i angle) on the product's -1 eigenspace, where all controls are 1.
  rotation_list& phase(std::string_view pattern, double angle);

  /// Multiplies the gate by exp(i angle).
  rotation_list& shift_phase(double angle);

  rotation_list& append(const rotation& turn);
  rotation_list& append(const rotation_list& later);

  rotation_list inverse() const;

  std::span<const rotation> rotations() const { return rotations_; }

  /// It matters only once the gate is controlled, or raised to a fractional power.
  double global_phase() const { return global_phase_; }

  void clear() {
    rotations_.clear();
    global_phase_ = 0;
  }

private:
  std::vector<rotation> rotations_;
  double global_phase_ = 0;
};

} // namespace pauli
