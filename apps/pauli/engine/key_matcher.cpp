#include "engine/key_matcher.hpp"

#include "engine/scratch.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

namespace pauli {

std::uint32_t* key_matcher::room_for(std::size_t count) {
  if (count >= none)
    throw std::length_error{"one rank holds more than 2^32 terms; use more ranks"};
  count_ = static_cast<std::uint32_t>(count);
  return make_room(keys_, count);
}

std::span<key_matcher::match> key_matcher::find() {
  std::span<match> walkers = enter();
  const std::uint32_t* keys = keys_.data();
  const std::uint32_t* links = links_.data();
  match* matches = make_room(matches_, walkers.size());
  std::size_t found = 0;
  while (!walkers.empty()) {
    std::size_t left = 0;
    for (match each : walkers) {
      auto is_equal = static_cast<std::size_t>(keys[each.own] == keys[each.other]);
      std::uint32_t next = links[each.other];
      matches[found] = each;
      found += is_equal;
      walkers[left] = {each.own, next};
      left += static_cast<std::size_t>(next != none) & ~is_equal;
    }
    walkers = walkers.first(left);
  }
  return {matches, found};
}

std::span<key_matcher::match> key_matcher::enter() {
  std::size_t count = count_;
  std::size_t slot_count = std::bit_ceil(2 * count);
  const std::uint32_t* keys = keys_.data();
  std::uint32_t* slots = make_room(slots_, slot_count);
  std::uint32_t* links = make_room(links_, count);
  match* walkers = make_room(walkers_, count);
  std::fill_n(slots, slot_count, none);
  std::size_t followers = 0;
#pragma GCC unroll 4
  for (std::size_t position = 0; position < count; ++position) {
    auto own = static_cast<std::uint32_t>(position);
    std::uint32_t other = std::exchange(slots[keys[position] & (slot_count - 1)], own);
    links[position] = other;
    walkers[followers] = {own, other};
    followers += static_cast<std::size_t>(other != none);
  }
  return {walkers, followers};
}

} // namespace pauli
