#pragma once

#include "circuit/rotation_list.hpp"

#include <complex>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace pauli {

/// The matrix of a gate on up to `max_gate_qubits` operands. Operand k is bit k of an index.
class unitary {
public:
  using complex = std::complex<double>;

  /// The identity.
  explicit unitary(std::size_t operands);

  unitary(std::size_t operands, const rotation_list& turns);

  std::size_t operands() const { return operands_; }

  std::size_t dimension() const { return std::size_t{1} << operands_; }

  complex& operator()(std::size_t row, std::size_t column) {
    return entries_[row * dimension() + column];
  }

  complex operator()(std::size_t row, std::size_t column) const {
    return entries_[row * dimension() + column];
  }

  /// Lets `turn` act after the gate.
  void apply(const rotation& turn);

  /// Whether the columns are orthonormal to within `tolerance`.
  bool is_unitary(double tolerance) const;

  /// The angle for which this is exp(i angle) times `other`, up to rounding, if there is one.
  std::optional<double> phase_against(const unitary& other) const;

private:
  std::size_t operands_;
  std::vector<complex> entries_;
};

/// Rotations whose product is `matrix`. Two operands take at most 27, and three at most 231.
rotation_list decomposed(unitary matrix);

/// The rotations of `matrix` raised to each of `exponents` in turn. Each power is the principal
/// one: it takes the eigenvalues' arguments from (-pi, pi].
rotation_list raised(const unitary& matrix, std::span<const double> exponents);

} // namespace pauli
