#pragma once

#include "circuit/pauli.hpp"
#include "engine/pauli_operator.hpp"

#include <span>
#include <vector>

namespace pauli {

/// A Clifford circuit C, kept as the images C^-1 P C of every qubit's X and Z.
///
/// Moving C past a later rotation about P leaves a rotation about P's image. So all Clifford gates
/// can move to the end of the circuit, where they change the observable once and never touch a
/// term.
class clifford_frame {
public:
  /// The empty circuit, with `words` words in each part of a string.
  clifford_frame(int qubits, std::size_t words);

  /// C^-1 P C for the product P of `factors`.
  pauli_operator image(std::span<const factor> factors) const;

  /// Appends to C the rotation about `factors` by `quarter_turns` (0 to 3) times pi/2.
  void append(std::span<const factor> factors, unsigned quarter_turns);

private:
  std::size_t words_;
  std::vector<pauli_operator> x_images_;
  std::vector<pauli_operator> z_images_;
};

} // namespace pauli
