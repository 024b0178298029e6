#pragma once

#include "engine/selection.hpp"
#include "engine/term_order.hpp"
#include "engine/working_set.hpp"

#include <actors/actors.hpp>

#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace pauli {

/// The boundary of the `limit` largest among all ranks' `terms`. Collective; reorders `terms`.
template <std::size_t Words>
std::vector<std::uint64_t> boundary_among(actors::communicator& world, term_list<Words> terms,
                                          std::int64_t limit) {
  std::int64_t size = std::ssize(terms);
  auto count = [&](std::span<const std::uint64_t> known, int shift) {
    std::size_t level = known.size() - 1;
    byte_histogram histogram{};
    std::size_t ties = 0;
    for (term<Words>*& each : terms) {
      std::uint64_t key = order_key(each->bits, each->coefficient, level);
      bool is_tie = shift == top_byte_shift
                        ? compare_keys(each->bits, each->coefficient, known.data(), level) == 0
                        : agree_above(key, known.back(), shift);
      histogram[key >> shift & 0xff] += is_tie ? 1 : 0;
      std::swap(each, terms[ties]);
      ties += is_tie ? 1 : 0;
    }
    terms = terms.first(ties);
    return histogram;
  };
  return find_boundary(world, size, limit, count);
}

/// Drops all but the `limit` largest terms of all ranks. Collective.
///
/// `cut` is about the magnitude at which it last did so. A gate seldom moves that far, so at first
/// it looks only among the terms that are little larger, or smaller.
template <std::size_t Words>
void keep_largest(actors::communicator& world, working_set<Words>& terms, std::int64_t limit,
                  double& cut) {
  std::int64_t excess = world.all_reduce_value(terms.size(), actors::sum, "live terms") - limit;
  if (excess <= 0)
    return;
  for (double bound : {1.03 * cut, 1.25 * cut, std::numeric_limits<double>::infinity()}) {
    term_list<Words> small = terms.up_to(bound);
    std::int64_t kept =
        world.all_reduce_value(std::ssize(small), actors::sum, "small terms") - excess;
    if (kept <= 0)
      continue;
    std::vector<std::uint64_t> boundary = boundary_among(world, small, kept);
    cut = std::bit_cast<double>(boundary.front());
    terms.drop_if(small, [&](const term<Words>& each) {
      return compare_keys(each.bits, each.coefficient, boundary.data(), boundary.size()) < 0;
    });
    return;
  }
}

} // namespace pauli
