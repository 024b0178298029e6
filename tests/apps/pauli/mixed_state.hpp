#pragma once

#include "dense.hpp"

#include "circuit/experiment.hpp"

#include <vector>

namespace dense {

/// A density matrix, on which gates and noise act forwards, as their definitions say.
class mixed_state {
public:
  explicit mixed_state(int qubits, const pauli::product_state& start = {});

  void apply(const pauli::gate& gate);

  /// Applies at most one of the products, each with its coefficient as the probability.
  void apply_errors(const pauli::observable& errors);

  void damp_amplitude(int qubit, double probability);

  double expectation(const pauli::observable& measured) const;

private:
  using matrix = std::vector<state>;

  /// K R K^+, for the K that `act` applies to a vector.
  template <class Act>
  matrix conjugated(Act act) const;

  void add(const matrix& other, double weight);

  matrix columns_;
};

} // namespace dense
