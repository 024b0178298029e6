#include "engine/selection.hpp"

namespace pauli {

// A radix selection. The ranks sum a histogram of one byte of the keys, from the highest down,
// find the value of that byte at which the cut falls, and go on with only the terms that have it.
// Equal magnitudes are common, so the cut often has to be refined by the next level of keys.
std::vector<std::uint64_t> find_boundary(actors::communicator& world, std::int64_t terms,
                                         std::int64_t limit, const byte_counter& count) {
  std::vector<std::uint64_t> boundary;
  std::int64_t ties = world.all_reduce_value(terms, actors::sum, "live terms");
  std::int64_t ties_kept = limit;
  while (ties > ties_kept) {
    boundary.push_back(0);
    for (int shift = top_byte_shift; shift >= 0 && ties > ties_kept; shift -= 8) {
      byte_histogram histogram = count(boundary, shift);
      world.all_reduce(histogram, actors::sum, "histogram of keys");
      std::uint64_t byte = 0xff;
      while (histogram[byte] < ties_kept)
        ties_kept -= histogram[byte--];
      boundary.back() |= byte << shift;
      ties = histogram[byte];
    }
  }
  return boundary;
}

} // namespace pauli
