#pragma once

#include "protocol/call.hpp"
#include "transport/tuning.hpp"

#include <algorithm>
#include <cstddef>

namespace actors::detail {

/// One of `of` equal shares of some work.
struct share {
  std::size_t index = 0;
  std::size_t of = 1;
};

/// A run of bytes or elements.
struct slice {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
};

/// A share's part of `total` items, cut at multiples of `grain`. Shares of equal fractions meet at
/// the same item whatever their denominators, so members may divide their own shares as they like.
inline slice slice_of(std::size_t total, share part, std::size_t grain = 1) {
  if (part.of == 1)
    return {0, total};
  std::size_t grains = (total + grain - 1) / grain;
  auto edge = [&](std::size_t index) {
    return std::min(total, (grains / part.of * index + grains % part.of * index / part.of) * grain);
  };
  return {edge(part.index), edge(part.index + 1)};
}

/// A share's part of `count` elements of a call, cut so that no two shares write one cache line.
inline slice element_slice(const call& made, std::size_t count, share part) {
  if (part.of == 1)
    return {0, count};
  return slice_of(count, part, std::max<std::size_t>(1, tuning::cache_line / made.args.type->size));
}

/// The bytes that member `rank` has in a buffer divided by `sizes`, or evenly if there are none.
inline std::size_t part_bytes(const call& made, counts sizes, int rank) {
  return sizes.empty() ? made.part_bytes() : sizes[rank] * made.args.type->size;
}

/// Hands container `from_index` of `from` to `to`, by a swap if they are of one type. `from` gets
/// what `to` held.
void swap_parcels(const parcel_array& to, std::size_t to_index, const parcel_array& from,
                  std::size_t from_index);

/// Makes container `index` of `to` a copy of `bytes`.
void fill_parcel(const parcel_array& to, std::size_t index, std::span<const std::byte> bytes);

} // namespace actors::detail
