#pragma once

#include "engine/selection.hpp"
#include "engine/term_order.hpp"
#include "engine/working_set.hpp"

#include <actors/actors.hpp>

#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

namespace pauli {

/// Drops all but the `limit` largest terms of all ranks. Collective; `keys` is scratch.
template <std::size_t Words>
void keep_largest(actors::communicator& world, working_set<Words>& terms, std::int64_t limit,
                  std::pmr::vector<std::uint64_t>& keys) {
  auto count = [&](std::span<const std::uint64_t> known, int shift) {
    std::size_t level = known.size() - 1;
    if (shift == top_byte_shift) {
      keys.clear();
      terms.for_each([&](const term<Words>& each) {
        if (compare_keys(each.bits, each.coefficient, known.data(), level) == 0)
          keys.push_back(order_key(each.bits, each.coefficient, level));
      });
    } else {
      std::size_t left = 0;
      for (std::uint64_t key : keys) {
        keys[left] = key;
        left += agree_above(key, known.back(), shift) ? 1 : 0;
      }
      keys.resize(left);
    }
    byte_histogram histogram{};
    for (std::uint64_t key : keys)
      ++histogram[key >> shift & 0xff];
    return histogram;
  };
  std::vector<std::uint64_t> boundary = find_boundary(world, terms.size(), limit, count);
  if (!boundary.empty())
    terms.drop_if([&](const term<Words>& each) {
      return compare_keys(each.bits, each.coefficient, boundary.data(), boundary.size()) < 0;
    });
}

} // namespace pauli
