#pragma once

#include "actors/communicator.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace actors {

/// The items that one rank takes: `count` of them, from number `first` on, `stride` apart.
struct item_share {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t stride = 1;

  /// The number among all items of this share's item `index`.
  constexpr std::uint64_t operator[](std::uint64_t index) const { return first + index * stride; }

  constexpr bool contains(std::uint64_t item) const {
    return item >= first && (item - first) % stride == 0 && (item - first) / stride < count;
  }

  friend bool operator==(const item_share&, const item_share&) = default;
};

/// The share of `rank` when `items` are cut into `ranks` ranges, of which the first may be one
/// longer. This and `round_robin_share` throw `usage_error` if there is no such rank.
ACTORS_EXPORT item_share contiguous_share(std::uint64_t items, int rank, int ranks);

/// The share of `rank` when item i goes to rank i mod `ranks`.
ACTORS_EXPORT item_share round_robin_share(std::uint64_t items, int rank, int ranks);

/// Deals out whole files, balanced by the sizes that rank 0 sees, and returns this rank's in their
/// given order. A path that has no size, such as a missing file or a pipe, is dealt out as empty.
/// Must agree: `paths`, label.
ACTORS_EXPORT std::vector<std::string> file_share(const communicator& ranks,
                                                  const std::vector<std::string>& paths,
                                                  const call_info& info = {});

} // namespace actors
