#pragma once

// On a GPU each term carries its route: the set of a stage's steps that can change it. Routes are
// linear in the string, so a new term's costs one exclusive or.

#include "engine/portable.hpp"
#include "engine/step_rule.hpp"

#include <cstddef>
#include <cstdint>

namespace pauli {

/// A set of a stage's steps, one bit for each.
using step_set = std::uint64_t;

/// One bit of a `step_set` is left over to stand for the end of the stage.
inline constexpr std::size_t max_route_steps = 63;
inline constexpr step_set stage_end = step_set{1} << max_route_steps;

/// Where the terms of a step go next.
struct step_routes {
  /// The steps after this one, and the end of the stage.
  step_set later = 0;
  /// Those of them by which the routes of S and SG differ.
  step_set detour = 0;
};

/// Truncates during one gate.
///
/// A coefficient changes only at the steps on its route. So once a term has no step of the gate
/// left, it has its value after that gate, and can be truncated on the spot.
struct gate_filter {
  term_filter filter;
  /// The steps up to the end of the gate.
  step_set gate = 0;

  template <class Bits>
  PAULI_PORTABLE bool keeps(const Bits& bits, double coefficient, step_set route) const {
    return ((route & gate) == 0 ? filter : term_filter{}).keeps(bits, coefficient);
  }
};

} // namespace pauli
