#include "engine/stage.hpp"

#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace pauli {

namespace {

static_assert(max_gate_rotations <= max_stage_steps, "a stage must be able to hold any one gate");

/// A stage takes no further operation once its tables have this many words.
constexpr std::size_t most_table_words = std::size_t{1} << 18;

std::size_t table_words(const sweep& pass) {
  if (const auto* noise = std::get_if<damping>(&pass))
    return noise->words().size();
  const auto* reading = std::get_if<readout>(&pass);
  return reading != nullptr ? reading->words().size() : 0;
}

// A string anticommutes with a generator if its X part meets the generator's Z part, or its Z part
// the generator's X part, an odd number of times.
void lay_routes(stage& plan, std::size_t words) {
  std::vector<step_set> columns(128 * words);
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    step_set own = step_set{1} << index;
    if (std::holds_alternative<step::relaxation>(plan.steps[index].action))
      plan.common_route |= own;
    else
      for_each_bit(plan.steps[index].generator, [&](std::size_t position) {
        columns[(position + 64 * words) % columns.size()] |= own;
      });
  }
  plan.conflicts = linear_map<step_set>{columns};
}

step_routes routes_of(const stage& plan, std::size_t index) {
  const bit_string& generator = plan.steps[index].generator;
  step_set later = ~steps_before(index + 1);
  return {lowest_bit(generator), later, plan.conflicts(generator) & later};
}

} // namespace

stage next_stage(operation_source& source, std::size_t words, std::size_t max_dimension) {
  stage plan;
  for (std::size_t tables = 0; tables < most_table_words; source.pop()) {
    operation* next = source.peek();
    if (next == nullptr || plan.steps.size() + next->steps.size() > max_stage_steps)
      break;
    std::size_t dimension = plan.reach.dimension();
    for (const step& each : next->steps)
      plan.reach.add(each.generator);
    if (dimension > 0 && plan.reach.dimension() > std::max(dimension, max_dimension)) {
      plan.reach.shrink_to(dimension);
      break;
    }
    std::ranges::move(std::exchange(next->steps, {}), std::back_inserter(plan.steps));
    plan.step_ends.push_back(plan.steps.size());
    tables += table_words(next->pass);
    plan.operations.push_back(std::move(*next));
  }
  lay_routes(plan, words);
  return plan;
}

rotation_rule rule_of(const stage& plan, std::size_t index, const step::rotation& action) {
  bool odd_y = has_odd_y(plan.steps[index].generator);
  return {.routes = routes_of(plan, index),
          .cosine = action.cosine,
          .even_sine = odd_y ? -action.sine : action.sine,
          .own_y = odd_y ? 0 : ~std::uint64_t{0}};
}

relaxation_rule rule_of(const stage& plan, std::size_t index, const step::relaxation& action,
                        const std::uint64_t* probe) {
  return {.routes = routes_of(plan, index),
          .probe = probe,
          .z_factor = 1 - action.probability,
          .x_factor = std::sqrt(1 - action.probability),
          .even_gain = action.sign * action.probability,
          .own_y = has_odd_y(plan.steps[index].generator) ? ~std::uint64_t{0} : 0};
}

gate_filter filter_of(const stage& plan, std::size_t index, const truncation& rules) {
  return {rules.cutoff, rules.max_weight.value_or(-1), steps_before(plan.step_ends[index])};
}

} // namespace pauli
