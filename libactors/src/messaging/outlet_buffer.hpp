#pragma once

#include "actors/detail/message_batch.hpp"
#include "reduce/copy.hpp"

namespace actors::detail {

/// An outlet with its memory. All that this adds is for the holder of the rank's engine.
class outlet_buffer : public outlet {
public:
  outlet_buffer(int to, std::size_t capacity, std::size_t types) : peer(to), counts_(types) {
    sent = counts_.data();
    renew(std::vector<std::byte>(capacity));
  }

  std::size_t capacity() const { return bytes_.size(); }
  bool is_half_full() const {
    return 2 * (end.load(std::memory_order_relaxed) - taken_) >= std::ssize(bytes_);
  }
  bool has_records() const { return end.load(std::memory_order_acquire) != taken_; }

  /// A copy of the records that have been written since the last time.
  std::vector<std::byte> take() {
    const std::byte* last = end.load(std::memory_order_acquire);
    return copy_of({std::exchange(taken_, last), last});
  }

  /// For the body, after `take`: makes all the memory free.
  void rewind() {
    taken_ = bytes_.data();
    end.store(bytes_.data(), std::memory_order_relaxed);
  }

  /// For the body: returns those records in the old memory, and goes on in `memory`.
  std::vector<std::byte> renew(std::vector<std::byte> memory) {
    bytes_.resize(static_cast<std::size_t>(end.load(std::memory_order_relaxed) - bytes_.data()));
    bytes_.erase(bytes_.begin(), bytes_.begin() + (taken_ - bytes_.data()));
    bytes_.swap(memory);
    limit = bytes_.data() + bytes_.size();
    rewind();
    return memory;
  }

  /// A world rank.
  const int peer;
  /// Whether the timer is to look at it again.
  bool is_listed = false;

private:
  std::vector<message_count> counts_;
  std::vector<std::byte> bytes_;
  const std::byte* taken_ = nullptr;
};

} // namespace actors::detail
