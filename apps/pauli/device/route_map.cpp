#include "device/route_map.hpp"

#include "circuit/standard_gates.hpp"

#include <variant>
#include <vector>

namespace pauli {

namespace {

static_assert(max_gate_rotations <= max_route_steps, "a stage must be able to hold any one gate");

step_set steps_before(std::size_t index) {
  return (step_set{1} << index) - 1;
}

} // namespace

step_routes route_map::after(std::size_t index, const bit_string& generator) const {
  step_set later = ~steps_before(index + 1);
  return {later, conflicts(generator) & later};
}

route_map routes_of(const stage& plan, std::size_t width) {
  route_map routes;
  std::vector<step_set> columns(64 * width);
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    step_set own = step_set{1} << index;
    if (std::holds_alternative<step::relaxation>(plan.steps[index].action))
      routes.common |= own;
    else
      for (std::size_t position : conflicting_bits(plan.steps[index].generator))
        columns[position] |= own;
  }
  routes.conflicts = linear_map<step_set>{columns};
  return routes;
}

gate_filter filter_of(const stage& plan, std::size_t index, const truncation& rules) {
  return {filter_of(rules), steps_before(plan.step_ends[index])};
}

} // namespace pauli
