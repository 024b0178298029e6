#pragma once

// A step of a stage is three passes: pick the terms that have it on their route, pair each S with
// SG, where G is its generator, and mix the pairs in place. The counts stay on the device, so the
// host queues all the steps of a stage and waits once.
//
// A step that runs out of room stalls, and the passes of later steps then do nothing. A term that
// has been mixed loses the step from its route, so after making room the host simply starts again
// at that step.

#include "device/term_array.hpp"
#include "device/worker.hpp"
#include "engine/step_rule.hpp"

#include <cstddef>
#include <cstdint>

namespace pauli {

/// What one step has counted.
struct step_counts {
  /// The places in use when it began, and how many of them were holes.
  std::uint32_t end;
  std::uint32_t holes;
  std::uint32_t picked;
};

struct stage_counts {
  static constexpr std::uint32_t not_stalled = max_route_steps + 1;

  /// The places in use. After a stall it may be beyond the capacity.
  std::uint32_t end;
  std::uint32_t stalled_step;
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code cannot call the members of std::array
  /// The entry after the last step is for a pick that only counts.
  step_counts steps[max_route_steps + 1];
  /// How many terms have asked each step for a hole. It is apart from `steps`, which the workers
  /// read while they add to this.
  std::uint32_t holes_taken[max_route_steps + 1];
  // NOLINTEND(modernize-avoid-c-arrays)
};

/// What the passes of a step tell one another. Between steps, `partners` and `slots` are all zero.
struct work_lists {
  static constexpr std::uint32_t slots_per_entry = 2;
  /// In `partners`: the other term of the pair does the work for both.
  static constexpr std::uint32_t follows = ~std::uint32_t{0};

  /// The entries that each list has room for.
  std::uint32_t capacity = 0;
  std::uint32_t* picked = nullptr;
  std::uint32_t* holes = nullptr;
  /// For each picked term: zero if it is alone, one more than its partner's place, or `follows`.
  std::uint32_t* partners = nullptr;
  /// A hash table. An entry has 32 bits of hash, and one more than a position in `picked`.
  std::uint64_t* slots = nullptr;
};

/// What all the passes of a step are given.
struct step_context {
  term_array terms;
  work_lists lists;
  stage_counts* counts = nullptr;
  std::uint32_t step = 0;

  PAULI_PORTABLE step_counts& own() const { return counts->steps[step]; }
  PAULI_PORTABLE bool follows_stall() const { return counts->stalled_step < step; }

  /// A position in `lists.holes` that no other worker gets. It may be beyond those listed.
  PAULI_PORTABLE std::uint32_t take_hole() const {
    return take_numbers<1>(counts->holes_taken[step], 1);
  }

  /// The number of holes in `lists.holes`.
  PAULI_PORTABLE std::uint32_t listed_holes() const {
    return own().holes < lists.capacity ? own().holes : lists.capacity;
  }
};

struct reset_counts {
  stage_counts* counts = nullptr;
  std::uint32_t end = 0;

  PAULI_PORTABLE void operator()(worker self) const {
    for (std::uint32_t step = self.index; step <= max_route_steps; step += self.count) {
      counts->steps[step] = {};
      counts->holes_taken[step] = 0;
    }
    if (self.index == 0) {
      counts->end = end;
      counts->stalled_step = stage_counts::not_stalled;
    }
  }
};

/// Counts the holes, and the terms whose route meets `wanted`, and lists as many as fit.
struct pick_terms {
  /// An item is `item_terms` places, `lanes` apart, so that a warp reads adjacent routes.
  static constexpr std::uint32_t item_terms = 16;
  static constexpr std::uint32_t lanes = 32;
  static constexpr std::uint32_t tile_terms = item_terms * lanes;
  static_assert(term_array::page_terms % tile_terms == 0);

  step_context at;
  step_set wanted = 0;

  PAULI_PORTABLE void operator()(worker self) const {
    std::uint32_t end = at.counts->end;
    if (at.follows_stall())
      return;
    if (self.index == 0)
      at.own().end = end;
    std::uint32_t items = (end + tile_terms - 1) / tile_terms * lanes;
    for (std::uint32_t item = self.index; item < items; item += self.count) {
      std::uint32_t first = item / lanes * tile_terms + item % lanes;
      const std::uint64_t* routes = at.terms[first].route;
      std::uint32_t picked = 0;
      std::uint32_t holes = 0;
      for (std::uint32_t bit = 0; bit < item_terms; ++bit) {
        std::uint32_t offset = bit * lanes;
        std::uint64_t route = first + offset < end ? routes[offset] : stage_end;
        picked |= std::uint32_t{(route & wanted) != 0} << bit;
        holes |= std::uint32_t{route == hole} << bit;
      }
      std::uint32_t next_picked = take_numbers<item_terms>(at.own().picked, count_ones(picked));
      std::uint32_t next_hole = take_numbers<item_terms>(at.own().holes, count_ones(holes));
      list(first, picked, at.lists.picked, next_picked);
      list(first, holes, at.lists.holes, next_hole);
    }
  }

  PAULI_PORTABLE void list(std::uint32_t first, std::uint32_t chosen, std::uint32_t* entries,
                           std::uint32_t next) const {
    for (; chosen != 0 && next < at.lists.capacity; chosen &= chosen - 1)
      entries[next++] = first + lowest_one(chosen) * lanes;
  }
};

/// Each picked term claims a slot under the hash that it shares with its partner, probing linearly.
/// One that meets its partner on the way records the pair instead.
struct pair_terms {
  step_context at;
  string_ref generator;
  std::size_t pivot = 0;

  PAULI_PORTABLE void operator()(worker self) const {
    std::uint32_t picked = at.own().picked;
    if (picked > at.lists.capacity) {
      if (self.index == 0)
        at.counts->stalled_step = at.step;
      return;
    }
    for (std::uint32_t position = self.index; position < picked; position += self.count)
      enter(position, picked * work_lists::slots_per_entry);
  }

  PAULI_PORTABLE void enter(std::uint32_t position, std::uint32_t slots) const {
    std::uint32_t index = at.lists.picked[position];
    string_ref bits = at.terms[index].bits();
    std::uint64_t hash = pair_hash(bits, generator, pivot);
    std::uint64_t entry = (hash ^ hash << 32) >> 32 << 32 | (position + 1);
    auto slot = static_cast<std::uint32_t>((hash >> 32) * slots >> 32);
    for (;; slot = slot + 1 == slots ? 0 : slot + 1) {
      std::uint64_t found = claim_if_zero(at.lists.slots[slot], entry);
      if (found == 0)
        return;
      std::uint32_t other = static_cast<std::uint32_t>(found) - 1;
      if ((found ^ entry) >> 32 == 0 &&
          are_pair(at.terms[at.lists.picked[other]].bits(), bits, generator)) {
        at.lists.partners[other] = index + 1;
        at.lists.partners[position] = work_lists::follows;
        return;
      }
    }
  }
};

/// Mixes and truncates each pair or lone term, and clears the lists for the next step.
template <class Rule>
struct mix_terms {
  step_context at;
  string_ref generator;
  Rule rule;
  step_routes routes;
  gate_filter filter;
  partial_sums* sums = nullptr;

  PAULI_PORTABLE void operator()(worker self) const {
    std::uint32_t picked = at.own().picked;
    if (picked > at.lists.capacity)
      return;
    losses dropped;
    for (std::uint32_t position = self.index; position < picked; position += self.count) {
      std::uint32_t index = at.lists.picked[position];
      std::uint32_t partner = at.lists.partners[position];
      if (partner != work_lists::follows)
        mix(index, partner, dropped);
      if (partner != 0)
        at.lists.partners[position] = 0;
      for (std::uint32_t part = 0; part < work_lists::slots_per_entry; ++part)
        at.lists.slots[part * picked + position] = 0;
    }
    sums->add_losses(self, dropped);
  }

  PAULI_PORTABLE void mix(std::uint32_t index, std::uint32_t partner, losses& dropped) const {
    term_array::place first = at.terms[index];
    term_array::place second = at.terms[partner == 0 ? index : partner - 1];
    step_set route = *first.route & routes.later;
    step_set other_route = route ^ routes.detour;
    string_ref bits = first.bits();
    masked_product<string_ref> other_bits{bits, generator};
    coefficient_pair after =
        rule.mix(bits, generator, {first.coefficient(), partner == 0 ? 0 : second.coefficient()});
    bool keeps_first = filter.keeps(bits, after.first, route);
    bool keeps_second = filter.keeps(other_bits, after.second, other_route);

    if (partner != 0) {
      second.update(after.second, keeps_second ? other_route : hole);
    } else if (keeps_second) {
      std::uint32_t vacancy = find_vacancy();
      if (vacancy >= at.terms.capacity) {
        at.counts->stalled_step = at.step;
        return;
      }
      at.terms[vacancy].assign(other_bits, after.second, other_route);
    }
    first.update(after.first, keeps_first ? route : hole);
    dropped.add(keeps_first ? 0 : after.first);
    dropped.add(keeps_second ? 0 : after.second);
  }

  PAULI_PORTABLE std::uint32_t find_vacancy() const {
    std::uint32_t holes = at.listed_holes();
    std::uint32_t number = at.take_hole();
    return number < holes ? at.lists.holes[number] : take_numbers<1>(at.counts->end, 1);
  }
};

} // namespace pauli
