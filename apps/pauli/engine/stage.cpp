#include "engine/stage.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace pauli {

namespace {

/// A stage takes no further operation once its tables have this many words.
constexpr std::size_t most_table_words = std::size_t{1} << 18;

/// Strings that differ by a product of a stage's generators share a bucket. Generators that do not
/// commute join far more strings in this way, so a stage with such has at most this many steps.
constexpr std::size_t most_noncommuting_steps = 63;

bool commutes_with_all(const bit_string& bits, const subspace& others) {
  return std::ranges::none_of(
      others.basis(), [&](const subspace::member& each) { return anticommute(bits, each.bits); });
}

std::size_t table_words(const sweep& pass) {
  if (const auto* noise = std::get_if<damping>(&pass))
    return noise->words().size();
  const auto* reading = std::get_if<readout>(&pass);
  return reading != nullptr ? reading->words().size() : 0;
}

} // namespace

stage next_stage(operation_source& source, stage_limits most) {
  stage plan;
  bool all_commute = true;
  for (std::size_t tables = 0; tables < most_table_words; source.pop()) {
    operation* next = source.peek();
    if (next == nullptr)
      break;
    std::size_t dimension = plan.reach.dimension();
    for (const step& each : next->steps) {
      all_commute = all_commute && commutes_with_all(each.generator, plan.reach);
      plan.reach.add(each.generator);
    }
    std::size_t most_steps =
        all_commute ? most.steps : std::min(most.steps, most_noncommuting_steps);
    if (!plan.steps.empty() && (plan.steps.size() + next->steps.size() > most_steps ||
                                plan.reach.dimension() > std::max(dimension, most.dimensions))) {
      plan.reach.shrink_to(dimension);
      break;
    }
    std::ranges::move(std::exchange(next->steps, {}), std::back_inserter(plan.steps));
    plan.step_ends.push_back(plan.steps.size());
    tables += table_words(next->pass);
    plan.operations.push_back(std::move(*next));
  }
  return plan;
}

rotation_rule rule_of(const step& turn, const step::rotation& action) {
  bool odd_y = has_odd_y(turn.generator);
  return {.cosine = action.cosine,
          .even_sine = odd_y ? -action.sine : action.sine,
          .own_y = odd_y ? 0 : ~std::uint64_t{0}};
}

relaxation_rule rule_of(const step& turn, const step::relaxation& action,
                        const std::uint64_t* probe) {
  return {.probe = probe,
          .z_factor = 1 - action.probability,
          .x_factor = std::sqrt(1 - action.probability),
          .even_gain = action.sign * action.probability,
          .own_y = has_odd_y(turn.generator) ? ~std::uint64_t{0} : 0};
}

term_filter filter_of(const truncation& rules) {
  return {rules.cutoff, rules.max_weight.value_or(-1)};
}

} // namespace pauli
