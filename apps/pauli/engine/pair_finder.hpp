#pragma once

#include "engine/step_rule.hpp"
#include "engine/term.hpp"
#include "engine/term_pile.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory_resource>
#include <span>
#include <stdexcept>
#include <vector>

namespace pauli {

/// Finds, among the terms that anticommute with a generator G, those with strings S and SG.
///
/// Exactly one string of such a pair has G's lowest bit. Both terms look up the other one in a hash
/// table that lasts for this one step, and so is small enough to stay in the cache.
template <std::size_t Words>
class pair_finder {
public:
  /// A term, and the coefficient of its string times G, which is zero if there is no such term.
  struct pair {
    const term<Words>* first;
    double second;
  };

  explicit pair_finder(std::pmr::memory_resource& memory) : pairs_{&memory}, slots_{&memory} {}

  /// `pivot` is the position of a set bit of `generator`. The result points into `terms`.
  std::span<const pair> find(const term_pile<Words>& terms, const fixed_string<Words> generator,
                             std::size_t pivot) {
    std::size_t slot_count = prepare(terms.size());
    int shift = 64 - std::countr_zero(slot_count);
    std::uint32_t* slots = slots_.data();
    pair* pairs = pairs_.data();
    std::uint32_t count = 0;
    terms.for_each([&](const term<Words>& each) {
      std::size_t slot = pair_hash(each.bits, generator, pivot) >> shift;
      for (; slots[slot] != 0; slot = (slot + 1) & (slot_count - 1)) {
        pair& known = pairs[slots[slot] - 1];
        if (are_pair(known.first->bits, each.bits, generator)) {
          known.second = each.coefficient;
          return;
        }
      }
      pairs[count] = {&each, 0};
      slots[slot] = ++count;
    });
    return {pairs, count};
  }

private:
  /// Makes room for `terms` terms and returns the number of slots, which are all empty.
  std::size_t prepare(std::size_t terms) {
    if (terms >= std::numeric_limits<std::uint32_t>::max())
      throw std::length_error{"one rank holds more than 2^32 terms; use more ranks"};
    // A sparse table saves mispredicted probes, as long as it is small.
    constexpr std::size_t roomy_slots = 16384;
    std::size_t slot_count = std::bit_ceil(std::max(2 * terms, std::min(8 * terms, roomy_slots)));
    reserve(pairs_, terms);
    reserve(slots_, slot_count);
    std::fill_n(slots_.begin(), slot_count, 0);
    return slot_count;
  }

  /// Grows without holding the old and the new block at once.
  template <class Element>
  static void reserve(std::pmr::vector<Element>& scratch, std::size_t size) {
    if (scratch.size() >= size)
      return;
    scratch = std::pmr::vector<Element>{scratch.get_allocator()};
    scratch.resize(size + size / 8);
  }

  std::pmr::vector<pair> pairs_;
  /// One more than an index into `pairs_`, or zero.
  std::pmr::vector<std::uint32_t> slots_;
};

} // namespace pauli
