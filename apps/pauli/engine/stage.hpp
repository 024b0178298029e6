#pragma once

#include "engine/linear_map.hpp"
#include "engine/operation.hpp"
#include "engine/operation_source.hpp"
#include "engine/step_rule.hpp"
#include "engine/subspace.hpp"
#include "engine/term.hpp"
#include "engine/truncation.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pauli {

/// Consecutive operations that the ranks apply without exchanging terms.
struct stage {
  /// Their steps have been moved to `steps`.
  std::vector<operation> operations;
  std::vector<step> steps;
  /// For each operation, the index after its last step.
  std::vector<std::size_t> step_ends;
  /// Maps a string to the rotations that it anticommutes with.
  linear_map<step_set> conflicts;
  /// What every route has: the relaxations, and the end of the stage.
  step_set common_route = stage_end;
  /// Every product of the generators.
  subspace reach;

  std::size_t first_step(std::size_t index) const { return index == 0 ? 0 : step_ends[index - 1]; }
};

/// Takes the next stage from `source`. Its reach has at most `max_dimension` dimensions, unless one
/// operation has more. It is empty once the source is. Each part of a string has `words` words.
stage next_stage(operation_source& source, std::size_t words, std::size_t max_dimension);

/// What step number `index` of `plan` does, which is a rotation.
rotation_rule rule_of(const stage& plan, std::size_t index, const step::rotation& action);

/// The same for a relaxation. `probe` is the action's, or a copy of it on a device.
relaxation_rule rule_of(const stage& plan, std::size_t index, const step::relaxation& action,
                        const std::uint64_t* probe);

/// How `rules` truncate during operation number `index` of `plan`.
gate_filter filter_of(const stage& plan, std::size_t index, const truncation& rules);

} // namespace pauli
