#include "transport/slices.hpp"

#include "reduce/copy.hpp"

#include <vector>

namespace actors::detail {

// Types that match need not be the same: one rank's `long` is another's `long long`.
void swap_parcels(const parcel_array& to, std::size_t to_index, const parcel_array& from,
                  std::size_t from_index) {
  if (to.table == from.table) {
    to.table->swap(to.first, to_index, from.first, from_index);
    return;
  }
  std::span<const std::byte> held = to.bytes(to_index);
  std::vector<std::byte> kept = copy_of(held);
  fill_parcel(to, to_index, from.bytes(from_index));
  fill_parcel(from, from_index, kept);
}

void fill_parcel(const parcel_array& to, std::size_t index, std::span<const std::byte> bytes) {
  copy_bytes(to.resize(index, bytes.size()).data(), bytes.data(), bytes.size());
}

} // namespace actors::detail
