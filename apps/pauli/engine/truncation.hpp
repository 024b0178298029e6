#pragma once

#include "engine/portable.hpp"

#include <cmath>
#include <cstdint>
#include <optional>

namespace pauli {

/// Which terms are dropped after each gate, once equal strings have been merged.
struct truncation {
  /// Drops terms whose coefficient is at most this in magnitude.
  double cutoff = 0;
  /// Drops terms that act on more qubits than this.
  std::optional<int> max_weight;
  /// Then keeps only this many terms over all ranks, the largest.
  std::optional<std::int64_t> max_terms;
};

/// Sums over the coefficients of the dropped terms.
struct losses {
  double squares = 0;
  double magnitudes = 0;

  PAULI_PORTABLE void add(double coefficient) {
    squares += coefficient * coefficient;
    magnitudes += std::fabs(coefficient);
  }
};

} // namespace pauli
