#pragma once

#include "transport/shared/packet_ring.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>

namespace actors::detail {

/// Where the ranks of a process leave packets for one rank's inboxes. The inboxes bound how many.
///
/// Small packets go through a ring, which the reader empties without the lock. A packet enters it
/// only while the list of the others is empty, so all that is in the ring is older than that list.
class packet_box {
public:
  void put(owned_packet& packet) {
    std::scoped_lock lock{mutex_};
    if (others_.empty() && !packet.parcel && packet.payload.size() <= packet_ring::payload_limit &&
        small_.try_push(packet.head, packet.payload))
      return;
    others_.push_back(std::move(packet));
    has_others_.store(true, std::memory_order_relaxed);
  }

  void take_all(std::vector<owned_packet>& arrived) {
    if (!has_others_.load(std::memory_order_relaxed)) {
      take_small(arrived);
      return;
    }
    std::scoped_lock lock{mutex_};
    take_small(arrived);
    move_all(others_, arrived);
    has_others_.store(false, std::memory_order_relaxed);
  }

private:
  void take_small(std::vector<owned_packet>& arrived) {
    for (; std::optional<packet_view> next = small_.peek(); small_.pop())
      arrived.push_back({{}, next->head, copy_of(next->payload)});
  }

  packet_ring small_;
  std::mutex mutex_;
  std::vector<owned_packet> others_;
  alignas(tuning::cache_line) std::atomic<bool> has_others_{false};
};

/// The boxes of a process, each made when it is first used.
class packet_boxes {
public:
  packet_box& of(int rank) {
    std::scoped_lock lock{mutex_};
    return boxes_[rank];
  }

private:
  std::mutex mutex_;
  std::unordered_map<int, packet_box> boxes_;
};

} // namespace actors::detail
