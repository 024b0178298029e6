#pragma once

#include "engine/linear_map.hpp"
#include "engine/pauli_operator.hpp"
#include "engine/subspace.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pauli {

/// A set of a stage's steps, one bit for each.
using step_set = std::uint64_t;

/// One bit of a `step_set` is left over to stand for the end of the stage.
inline constexpr std::size_t max_stage_steps = 63;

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

} // namespace pauli
