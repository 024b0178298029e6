#pragma once

#include "reduce/copy.hpp"
#include "transport/links.hpp"
#include "transport/tuning.hpp"

#include <array>
#include <atomic>

namespace actors::detail {

/// A stream of small packets from one rank to one other.
///
/// Each cell carries its own number, so a packet with a few bytes costs the reader one cache line.
/// The reader gives cells back half a ring at a time, and the writer looks only when it is out.
class packet_ring {
  static constexpr std::uint64_t capacity = 16;

public:
  static constexpr std::size_t payload_limit = 200;

  bool try_push(const envelope& head, std::span<const std::byte> payload) {
    if (pushed_ - known_freed_ == capacity) {
      known_freed_ = freed_.load(std::memory_order_acquire);
      if (pushed_ - known_freed_ == capacity)
        return false;
    }
    cell& next = cells_[pushed_ % capacity];
    copy_bytes(next.payload.data(), payload.data(), payload.size());
    next.head = head;
    next.length = payload.size();
    next.number.store(++pushed_, std::memory_order_release);
    return true;
  }

  std::optional<packet_view> peek() const {
    const cell& next = cells_[popped_ % capacity];
    if (next.number.load(std::memory_order_acquire) != popped_ + 1)
      return std::nullopt;
    return packet_view{next.head, {next.payload.data(), next.length}};
  }

  /// Returns whether it made room, which the writer may be waiting for.
  bool pop() {
    if (++popped_ % (capacity / 2) != 0)
      return false;
    freed_.store(popped_, std::memory_order_release);
    return true;
  }

private:
  struct alignas(tuning::cache_line) cell {
    std::atomic<std::uint64_t> number{0};
    envelope head;
    std::size_t length = 0;
    std::array<std::byte, payload_limit> payload{};
  };

  std::array<cell, capacity> cells_;
  alignas(tuning::cache_line) std::uint64_t pushed_ = 0;
  std::uint64_t known_freed_ = 0;
  alignas(tuning::cache_line) std::uint64_t popped_ = 0;
  alignas(tuning::cache_line) std::atomic<std::uint64_t> freed_{0};
};

} // namespace actors::detail
