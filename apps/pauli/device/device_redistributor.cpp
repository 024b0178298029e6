#include "device/device_redistributor.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace pauli {

void device_redistributor::sort(const partition& sorter) {
  actors::device_context& device = queue_.device();
  actors::buffer tables = device.from_host(sorter.function().tables(terms_.array().width));
  actors::buffer sizes = device.full<std::uint32_t>({sorter.buckets()}, 0);
  queue_.run(set_buckets{terms_.array(), terms_.end(), address_of<std::uint64_t>(tables),
                         address_of<std::uint32_t>(sizes)},
             terms_.end());
  sizes_ = device.to_host<std::uint32_t>(sizes);
}

std::uint32_t device_redistributor::parcel_room() const {
  constexpr std::uint64_t most_bytes = std::uint64_t{512} << 20;
  actors::memory_usage usage = queue_.device().usage();
  std::uint64_t bytes = std::min((usage.limit - usage.used) / 8, most_bytes);
  std::uint64_t term_bytes = (terms_.array().width + 1) * sizeof(std::uint64_t);
  return static_cast<std::uint32_t>(std::max<std::uint64_t>(bytes / term_bytes, 1));
}

bool device_redistributor::run(std::span<const int> owners) {
  auto peers = static_cast<std::uint32_t>(world_.size() - 1);
  // What is left of `sizes_` is what has yet to leave.
  for (std::size_t bucket = 0; bucket < sizes_.size(); ++bucket)
    if (owners[bucket] == world_.rank())
      sizes_[bucket] = 0;

  for (bool has_moved = false;; has_moved = true) {
    std::array<std::uint32_t, 2> least{parcel_room(), std::ranges::max(sizes_) == 0 ? 1U : 0U};
    world_.all_reduce(least, actors::min, "room for parcels, and whether all are sent");
    auto [room, is_done] = least;
    if (is_done != 0)
      return has_moved;
    std::vector<actors::buffer> parcels = pack(owners, std::max(room / peers, 1U));
    parcels = world_.exchange(std::move(parcels), "terms");
    for (const actors::buffer& parcel : parcels)
      terms_.insert(parcel);
  }
}

std::vector<actors::buffer> device_redistributor::pack(std::span<const int> owners,
                                                       std::uint32_t share) {
  // The parcel for rank r is the terms from `starts[r]` to `starts[r + 1]` of one buffer.
  std::vector<std::uint32_t> starts(world_.size() + 1);
  std::vector<parcel_range> ranges(sizes_.size());
  for (std::size_t bucket = 0; bucket < sizes_.size(); ++bucket) {
    std::uint32_t& filled = starts[owners[bucket] + 1];
    std::uint32_t count = std::min(sizes_[bucket], share - filled);
    ranges[bucket] = {filled, filled + count};
    filled += count;
    sizes_[bucket] -= count;
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> flat_ranges;
  for (std::size_t bucket = 0; bucket < ranges.size(); ++bucket) {
    auto [next, end] = ranges[bucket];
    std::uint32_t start = starts[owners[bucket]];
    flat_ranges.insert(flat_ranges.end(), {start + next, next == end ? 0 : start + end});
  }

  actors::device_context& device = queue_.device();
  std::size_t term_words = terms_.array().width + 1;
  actors::buffer on_device = device.from_host(flat_ranges);
  actors::buffer all = device.allocate<std::uint64_t>({starts.back() * term_words});
  queue_.run(pack_terms{terms_.array(), terms_.end(),
                        address_of<parcel_range, std::uint32_t>(on_device),
                        address_of<std::uint64_t>(all)},
             terms_.end());
  terms_.set_extent(terms_.end(), terms_.size() - starts.back());
  bytes_sent_ += static_cast<std::int64_t>(all.size_bytes());

  std::vector<actors::buffer> parcels;
  parcels.reserve(world_.size());
  for (int rank = 0; rank < world_.size(); ++rank)
    parcels.push_back(
        all.slice(starts[rank] * term_words, (starts[rank + 1] - starts[rank]) * term_words));
  return parcels;
}

} // namespace pauli
