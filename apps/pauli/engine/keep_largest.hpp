#pragma once

#include "engine/calendar.hpp"
#include "engine/selection.hpp"

#include <actors/actors.hpp>

#include <bit>
#include <cmath>
#include <compare>
#include <cstdint>
#include <memory_resource>
#include <vector>

namespace pauli {

/// A term's key at one level of a total order that is the same on every rank: its magnitude, which
/// orders like its bit pattern, then a hash, which favours no kind of string, then the string.
template <std::size_t Words>
std::uint64_t order_key(const term<Words>& each, std::size_t level) {
  if (level == 0)
    return std::bit_cast<std::uint64_t>(std::abs(each.coefficient));
  return level == 1 ? hash_of(each.bits) : each.bits[level - 2];
}

/// Drops all but the `limit` largest terms of all ranks' calendars. Collective; `keys` is scratch.
///
/// Equal magnitudes are common. While the cut falls among equal keys, it is refined by the next
/// level of keys of just those terms.
template <std::size_t Words>
void keep_largest(actors::communicator& world, calendar<Words>& terms, std::int64_t limit,
                  std::pmr::vector<std::uint64_t>& keys) {
  std::vector<std::uint64_t> boundary;
  auto against_boundary = [&](const term<Words>& each) {
    for (std::size_t level = 0; level < boundary.size(); ++level)
      if (std::uint64_t key = order_key(each, level); key != boundary[level])
        return key <=> boundary[level];
    return std::strong_ordering::equal;
  };

  cut latest{0, world.all_reduce_value(terms.size(), actors::sum, "live terms"), limit};
  while (latest.ties > latest.ties_kept) {
    keys.clear();
    terms.for_each([&](const term<Words>& each) {
      if (std::is_eq(against_boundary(each)))
        keys.push_back(order_key(each, boundary.size()));
    });
    latest = select_largest(world, keys, latest.ties_kept);
    boundary.push_back(latest.key);
  }
  if (!boundary.empty())
    terms.drop_if([&](const term<Words>& each) { return std::is_lt(against_boundary(each)); });
}

} // namespace pauli
