#include "engine/stage.hpp"

namespace pauli {

step_rule rule_of(const stage& plan, std::size_t index) {
  const step& turn = plan.steps[index];
  bool odd_y = has_odd_y(turn.generator);
  step_set later = ~steps_before(index + 1);
  return {.cosine = turn.cosine,
          .even_sine = odd_y ? -turn.sine : turn.sine,
          .own_y = odd_y ? 0 : ~std::uint64_t{0},
          .pivot = lowest_bit(turn.generator),
          .later = later,
          .detour = plan.conflicts(turn.generator) & later};
}

gate_filter filter_of(const stage& plan, std::size_t gate, const truncation& rules) {
  return {rules.cutoff, rules.max_weight.value_or(-1), steps_before(plan.gate_ends[gate])};
}

} // namespace pauli
