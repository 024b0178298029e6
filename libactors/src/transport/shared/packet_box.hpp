#pragma once

#include "transport/links.hpp"
#include "transport/tuning.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>

namespace actors::detail {

/// Where the ranks of a process leave packets for one rank's inboxes. The inboxes bound how many.
class alignas(tuning::cache_line) packet_box {
public:
  void put(owned_packet packet) {
    std::scoped_lock lock{mutex_};
    packets_.push_back(std::move(packet));
    has_any_.store(true, std::memory_order_relaxed);
  }

  void take_all(std::vector<owned_packet>& arrived) {
    if (!has_any_.load(std::memory_order_relaxed))
      return;
    std::scoped_lock lock{mutex_};
    move_all(packets_, arrived);
    has_any_.store(false, std::memory_order_relaxed);
  }

private:
  std::mutex mutex_;
  std::vector<owned_packet> packets_;
  alignas(tuning::cache_line) std::atomic<bool> has_any_{false};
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
