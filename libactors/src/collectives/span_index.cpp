#include "collectives/span_index.hpp"

#include <bit>

namespace actors::detail {

std::array<span_index::block, 2> span_index::blocks_of(std::span<const std::byte> memory,
                                                       const pending_call& holder) {
  std::size_t length = std::bit_floor(memory.size());
  auto start = reinterpret_cast<std::uintptr_t>(memory.data());
  return {{{length, start, &holder}, {length, start + memory.size() - length, &holder}}};
}

void span_index::add(std::span<const std::byte> memory, const pending_call& holder) {
  if (memory.empty())
    return;
  lengths_ |= std::bit_floor(memory.size());
  for (const block& each : blocks_of(memory, holder))
    blocks_.insert(blocks_.end(), each);
}

void span_index::remove(std::span<const std::byte> memory, const pending_call& holder) {
  if (memory.empty())
    return;
  for (const block& each : blocks_of(memory, holder))
    blocks_.erase(each);
  if (blocks_.empty())
    lengths_ = 0;
}

const pending_call* span_index::find(std::span<const std::byte> memory) const {
  if (memory.empty())
    return nullptr;
  auto start = reinterpret_cast<std::uintptr_t>(memory.data());
  for (std::size_t left = lengths_; left != 0; left -= std::bit_floor(left)) {
    std::size_t length = std::bit_floor(left);
    auto found = blocks_.lower_bound({length, start - std::min(start, length - 1), nullptr});
    if (found != blocks_.end() && found->length == length && found->start < start + memory.size())
      return found->holder;
  }
  return nullptr;
}

} // namespace actors::detail
