#pragma once

#include "circuit/circuit.hpp"
#include "circuit/noise.hpp"

#include <cstdint>
#include <vector>

namespace pauli {

/// The expectations of X, Y and Z on one qubit.
struct bloch_vector {
  double x = 0;
  double y = 0;
  double z = 1;

  bool operator==(const bloch_vector&) const = default;
};

/// One entry for each qubit. Qubits beyond the last entry are in |0>.
using product_state = std::vector<bloch_vector>;

/// All that happens to the qubits before an observable is measured.
struct experiment {
  circuit step;
  int repeats = 1;
  noise_model noise = {};
  product_state start = {};
  /// Whether to measure after each repeat, and not only after the last.
  bool has_series = false;

  std::int64_t gates() const { return static_cast<std::int64_t>(step.gates.size()) * repeats; }
};

/// A hash of the experiment, whatever names its gates were given. Checkpoints store it.
std::uint64_t digest_of(const experiment& setup);

} // namespace pauli
