#pragma once

#include "transport/distance.hpp"
#include "transport/links.hpp"
#include "transport/shared/prefetch.hpp"
#include "transport/tuning.hpp"

#include <array>
#include <atomic>
#include <memory>

namespace actors::detail {

/// A stream of small packets from one rank to one other.
///
/// Each cell carries its own number, so a packet with a few bytes costs the reader one cache line.
/// The reader gives cells back half a ring at a time, and the writer looks only when it is out.
class packet_ring {
  static constexpr std::uint64_t capacity = 16;

public:
  /// A larger payload, of up to `tuning::eager_bytes`, goes to memory that is added for it.
  static constexpr std::size_t payload_limit = 200;

  bool try_push(const envelope& head, std::span<const std::byte> payload) {
    if (pushed_ - known_freed_ == capacity) {
      auto find_room = [this] {
        known_freed_ = freed_.load(std::memory_order_acquire);
        return pushed_ - known_freed_ != capacity;
      };
      if (!reader_.measure_if(is_distance_wanted_, find_room))
        return false;
      is_distance_wanted_ = false;
    }
    if (payload.size() > payload_limit && !larger_) [[unlikely]]
      larger_ = std::make_unique_for_overwrite<std::array<large_payload, capacity>>();
    cell& next = cells_[pushed_ % capacity];
    copy_bytes(payload_of(pushed_, payload.size()), payload.data(), payload.size());
    next.head = head;
    next.length = payload.size();
    next.number.store(++pushed_, std::memory_order_release);
    if (head.kind == packet_kind::offer && head.bytes == payload.size())
      reclaim_ahead(&cells_[pushed_ % capacity], payload_of(pushed_ + 1, payload.size()),
                    payload.size());
    return true;
  }

  /// For the writer. Asking also has the distance measured again, when it next looks for room.
  bool is_reader_far() {
    is_distance_wanted_ = true;
    return reader_.is_far();
  }

  std::optional<packet_view> peek() {
    const cell& next = cells_[popped_ % capacity];
    if (next.number.load(std::memory_order_acquire) != popped_ + 1)
      return std::nullopt;
    return packet_view{next.head, {payload_of(popped_, next.length), next.length}};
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

  struct alignas(tuning::cache_line) large_payload {
    std::array<std::byte, tuning::eager_bytes> bytes;
  };

  std::byte* payload_of(std::uint64_t packet, std::size_t length) {
    return length <= payload_limit ? cells_[packet % capacity].payload.data()
                                   : (*larger_)[packet % capacity].bytes.data();
  }

  std::array<cell, capacity> cells_;
  /// The first cell that needs it publishes it.
  std::unique_ptr<std::array<large_payload, capacity>> larger_;
  alignas(tuning::cache_line) std::uint64_t pushed_ = 0;
  std::uint64_t known_freed_ = 0;
  distance_gauge reader_;
  bool is_distance_wanted_ = false;
  alignas(tuning::cache_line) std::uint64_t popped_ = 0;
  alignas(tuning::cache_line) std::atomic<std::uint64_t> freed_{0};
};

} // namespace actors::detail
