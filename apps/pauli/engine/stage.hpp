#pragma once

#include "engine/linear_map.hpp"
#include "engine/pauli_operator.hpp"
#include "engine/step_rule.hpp"
#include "engine/subspace.hpp"
#include "engine/term.hpp"
#include "engine/truncation.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pauli {

/// A rotation that has to be applied to the terms, in the Clifford frame.
struct step {
  bit_string generator;
  double cosine = 1;
  double sine = 0;
};

/// Consecutive whole gates that the ranks apply without exchanging terms, last gate first.
struct stage {
  std::vector<step> steps;
  /// For each gate, the index after its last step. Only the first gate of a run may have no step.
  std::vector<std::size_t> gate_ends;
  /// Maps a string to the steps that it anticommutes with.
  linear_map<step_set> conflicts;
  /// Every product of the generators.
  subspace reach;
  /// How many of the circuit's gates are behind once this stage is.
  std::size_t gates_done = 0;
};

/// What step number `index` of `plan` does.
step_rule rule_of(const stage& plan, std::size_t index);

/// How `rules` truncate during gate number `gate` of `plan`.
gate_filter filter_of(const stage& plan, std::size_t gate, const truncation& rules);

} // namespace pauli
