#pragma once

#include "transport/distance.hpp"
#include "transport/links.hpp"
#include "transport/shared/prefetch.hpp"
#include "transport/tuning.hpp"

#include <atomic>

namespace actors::detail {

/// One end's view of a stream of packets through a `host_segment`, each of up to one piece.
///
/// As in a `packet_ring`, each cell carries its own number, and the reader gives small ones back in
/// batches.
class piece_ring {
public:
  static constexpr std::size_t bytes_for(std::size_t piece) {
    return sizeof(control) + tuning::ring_pieces * (sizeof(cell) + piece);
  }

  /// Where a ring lies. Reading a page of it makes that page exist, so a flag elsewhere says
  /// whether there is anything to read.
  struct site {
    std::byte* memory;
    std::atomic<bool>* is_used;
  };

  piece_ring(site at, std::size_t piece)
      : control_(reinterpret_cast<control*>(at.memory)), cells_(at.memory + sizeof(control)),
        is_used_(at.is_used), stride_(sizeof(cell) + piece) {}

  // For the writer.

  bool try_push(const envelope& head, std::span<const std::byte> payload) {
    if (count_ - freed_ == tuning::ring_pieces) {
      auto find_room = [this] {
        freed_ = control_->freed.load(std::memory_order_acquire);
        return count_ - freed_ != tuning::ring_pieces;
      };
      if (!reader_.measure_if(has_streamable_, find_room))
        return false;
      has_streamable_ = false;
    }
    if (count_ == 0) [[unlikely]]
      is_used_->store(true, std::memory_order_relaxed);
    cell& next = cell_at(count_);
    has_streamable_ = has_streamable_ || payload.size() >= tuning::streaming_bytes;
    copy_payload(next.payload(payload.size()), payload.data(), payload.size(), reader_.is_far());
    next.head = head;
    next.length = payload.size();
    next.number.store(++count_, std::memory_order_release);
    if (head.kind == packet_kind::offer && head.bytes == payload.size())
      reclaim_ahead(&cell_at(count_), cell_at(count_ + 1).payload(payload.size()), payload.size());
    return true;
  }

  /// Says that the writer is held up. Returns whether that is news to the reader.
  bool complain() { return control_->has_complaint.exchange(1) == 0; }

  // For the reader.

  std::optional<packet_view> peek() const {
    if (is_unused())
      return std::nullopt;
    cell& next = cell_at(count_);
    if (next.number.load(std::memory_order_acquire) != count_ + 1)
      return std::nullopt;
    return packet_view{next.head, {next.payload(next.length), next.length}};
  }

  /// Returns whether it gave room back, which the writer may be waiting for.
  bool pop() {
    bool is_large = cell_at(count_).length > tuning::eager_bytes;
    if (++count_ - freed_ < tuning::ring_pieces / 2 && !is_large)
      return false;
    give_back();
    return true;
  }

  void give_back() { control_->freed.store(freed_ = count_, std::memory_order_release); }
  bool take_complaint() { return !is_unused() && control_->has_complaint.exchange(0) != 0; }

  bool is_full() const {
    std::uint64_t last = count_ + tuning::ring_pieces - 1;
    return cell_at(last).number.load(std::memory_order_acquire) == last + 1;
  }

private:
  struct control {
    alignas(tuning::cache_line) std::atomic<std::uint64_t> freed;
    alignas(tuning::cache_line) std::atomic<std::uint32_t> has_complaint;
  };

  /// A payload follows its cell, unless it fits in.
  struct alignas(tuning::cache_line) cell {
    std::byte* payload(std::size_t bytes) {
      return bytes <= word.size() ? word.data() : reinterpret_cast<std::byte*>(this + 1);
    }

    std::atomic<std::uint64_t> number;
    envelope head;
    std::size_t length;
    std::array<std::byte, 8> word;
  };

  bool is_unused() const { return count_ == 0 && !is_used_->load(std::memory_order_relaxed); }

  cell& cell_at(std::uint64_t index) const {
    return *reinterpret_cast<cell*>(cells_ + index % tuning::ring_pieces * stride_);
  }

  control* control_;
  std::byte* cells_;
  std::atomic<bool>* is_used_;
  std::size_t stride_;
  /// The packets that this end has pushed or popped, and how many it knows to be given back.
  std::uint64_t count_ = 0;
  std::uint64_t freed_ = 0;
  /// The writer times its look at `freed`, if it has sent anything that the answer matters to.
  distance_gauge reader_;
  bool has_streamable_ = false;
};

} // namespace actors::detail
