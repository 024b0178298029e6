#pragma once

#include "actors/detail/message_batch.hpp"
#include "reduce/copy.hpp"

#include <memory>

namespace actors::detail {

/// An outlet with its memory. All that this adds is for the holder of the rank's engine.
class outlet_buffer : public outlet {
public:
  outlet_buffer(int to, std::size_t capacity, std::size_t types)
      : peer(to), counts_(types), bytes_(std::make_unique_for_overwrite<std::byte[]>(capacity)) {
    sent = counts_.data();
    limit = bytes_.get() + capacity;
    rewind();
  }

  /// The records that have been written since the last time.
  std::vector<std::byte> take() {
    const std::byte* last = end.load(std::memory_order_acquire);
    return copy_of({std::exchange(taken_, last), last});
  }

  bool has_records() const { return end.load(std::memory_order_acquire) != taken_; }

  /// For the body, after `take`: makes all the memory free.
  void rewind() {
    taken_ = bytes_.get();
    end.store(bytes_.get(), std::memory_order_relaxed);
  }

  /// A world rank.
  const int peer;
  /// Whether the timer is to look at it again.
  bool is_listed = false;

private:
  std::vector<message_count> counts_;
  std::unique_ptr<std::byte[]> bytes_; // NOLINT(*-avoid-c-arrays): its pages stay untouched
  const std::byte* taken_ = nullptr;
};

} // namespace actors::detail
