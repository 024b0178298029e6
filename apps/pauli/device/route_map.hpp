#pragma once

#include "device/route.hpp"
#include "engine/linear_map.hpp"
#include "engine/stage.hpp"
#include "engine/truncation.hpp"

#include <cstddef>

namespace pauli {

/// Gives each string its route through one stage.
struct route_map {
  /// Maps a string to the rotations that it anticommutes with.
  linear_map<step_set> conflicts;
  /// What every route has: the relaxations, and the end of the stage.
  step_set common = stage_end;

  /// For step number `index`, which has this generator.
  step_routes after(std::size_t index, const bit_string& generator) const;
};

/// `plan` has at most `max_route_steps` steps, and a string has `width` words.
route_map routes_of(const stage& plan, std::size_t width);

/// How `rules` truncate during operation number `index` of `plan`.
gate_filter filter_of(const stage& plan, std::size_t index, const truncation& rules);

} // namespace pauli
