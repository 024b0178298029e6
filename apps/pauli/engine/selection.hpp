#pragma once

#include <actors/actors.hpp>

#include <cstdint>
#include <span>

namespace pauli {

/// Where to cut a set of keys so that a given number of the largest remain.
struct cut {
  /// The smallest key that remains.
  std::uint64_t key = 0;
  /// How many keys equal it, and how many of those remain.
  std::int64_t ties = 0;
  std::int64_t ties_kept = 0;
};

/// Cuts the keys of all ranks at the `keep` largest. Collective; overwrites `keys`.
/// `keep` is at least 1 and at most the number of keys.
cut select_largest(actors::communicator& world, std::span<std::uint64_t> keys, std::int64_t keep);

} // namespace pauli
