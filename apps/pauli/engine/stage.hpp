#pragma once

#include "engine/operation.hpp"
#include "engine/operation_source.hpp"
#include "engine/step_rule.hpp"
#include "engine/subspace.hpp"
#include "engine/term.hpp"
#include "engine/truncation.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace pauli {

/// Consecutive operations that the ranks apply without exchanging terms.
struct stage {
  /// Their steps have been moved to `steps`.
  std::vector<operation> operations;
  std::vector<step> steps;
  /// For each operation, the index after its last step.
  std::vector<std::size_t> step_ends;
  /// Every product of the generators.
  subspace reach;

  std::size_t first_step(std::size_t index) const { return index == 0 ? 0 : step_ends[index - 1]; }

  std::span<const step> steps_of(std::size_t index) const {
    return std::span{steps}.first(step_ends[index]).subspan(first_step(index));
  }
};

/// How much a stage may hold, unless its first operation is larger.
struct stage_limits {
  std::size_t steps = 0;
  /// Of its reach.
  std::size_t dimensions = 0;
};

/// Takes the next stage from `source`. It is empty once the source is.
stage next_stage(operation_source& source, stage_limits most);

/// What `turn` does, whose action is a rotation.
rotation_rule rule_of(const step& turn, const step::rotation& action);

/// The same for a relaxation. `probe` is the action's, or a copy of it on a device.
relaxation_rule rule_of(const step& turn, const step::relaxation& action,
                        const std::uint64_t* probe);

term_filter filter_of(const truncation& rules);

} // namespace pauli
