#include "engine/selection.hpp"

#include <array>

namespace pauli {

// A radix selection. The ranks sum a histogram of one byte of the keys, from the highest down,
// find the value of that byte at which the cut falls, and go on with only the keys that have it.
cut select_largest(actors::communicator& world, std::span<std::uint64_t> keys, std::int64_t keep) {
  cut result{0, 0, keep};
  for (int shift = 56; shift >= 0; shift -= 8) {
    std::array<std::int64_t, 256> histogram{};
    for (std::uint64_t key : keys)
      ++histogram[key >> shift & 0xff];
    world.all_reduce(histogram, actors::sum, "histogram of keys");

    std::uint64_t digit = 0xff;
    while (histogram[digit] < result.ties_kept)
      result.ties_kept -= histogram[digit--];
    result.key |= digit << shift;
    result.ties = histogram[digit];

    std::size_t left = 0;
    for (std::uint64_t key : keys) {
      keys[left] = key;
      left += (key >> shift & 0xff) == digit ? 1 : 0;
    }
    keys = keys.first(left);
  }
  return result;
}

} // namespace pauli
