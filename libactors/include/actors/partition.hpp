#pragma once

#include "actors/communicator.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace actors {

/// The items that one rank takes: `count` of them, from number `first` on, `stride` apart.
struct item_share {
  /// The number among all items of its first.
  std::uint64_t first = 0;
  /// How many items it has.
  std::uint64_t count = 0;
  /// The distance from one of its items to the next.
  std::uint64_t stride = 1;

  /// The number among all items of one of this share's.
  /// @param index Its place in the share, below `count`.
  constexpr std::uint64_t operator[](std::uint64_t index) const { return first + index * stride; }

  /// Whether an item is in this share.
  /// @param item Its number among all items.
  constexpr bool contains(std::uint64_t item) const {
    return item >= first && (item - first) % stride == 0 && (item - first) / stride < count;
  }

  friend bool operator==(const item_share&, const item_share&) = default;
};

/// A rank's share when the items are cut into ranges, of which the first ones may be one longer.
/// @param items How many items there are.
/// @param rank Whose share is wanted.
/// @param ranks How many ranks share them.
/// @throws usage_error if there is no such rank.
ACTORS_EXPORT item_share contiguous_share(std::uint64_t items, int rank, int ranks);

/// The share of `rank` when item i goes to rank i mod `ranks`.
/// @copydetails contiguous_share
ACTORS_EXPORT item_share round_robin_share(std::uint64_t items, int rank, int ranks);

/// Deals out whole files, balanced by the sizes that rank 0 sees, and returns this rank's in their
/// given order.
/// @param ranks The ranks that share them.
/// @param paths The files. One that has no size, such as a missing file or a pipe, is dealt out as
///   empty.
/// @label_param
/// @must_agree `paths`, label.
/// @call_errors
ACTORS_EXPORT std::vector<std::string> file_share(const communicator& ranks,
                                                  const std::vector<std::string>& paths,
                                                  const call_info& info = {});

} // namespace actors
