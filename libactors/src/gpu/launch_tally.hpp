#pragma once

#include "transport/tuning.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

namespace actors::detail {

/// How many calls each member of a link that is in this process has launched with each other one.
///
/// NCCL maps the GPUs of a process into each other. An allocation, or the loading of a kernel, can
/// then wait for a kernel on another GPU and hold up all launches meanwhile. So a rank may go on
/// only when none of its kernels waits for a launch in its own process.
class launch_tally {
public:
  /// `members` are ranks of the link, in rising order.
  explicit launch_tally(std::vector<int> members)
      : members_(std::move(members)), counts_(members_.size() * members_.size()) {}

  /// Counts a send or receive. One with a peer in another process does not matter.
  void count(int rank, int peer) {
    if (std::ranges::binary_search(members_, peer))
      counts_[index(rank, peer)].value.fetch_add(1, std::memory_order_release);
  }

  void count_collective(int rank) {
    for (int peer : members_)
      count(rank, peer);
  }

  /// Whether the others have launched their sides of all that `rank` has.
  bool is_matched(int rank) const {
    return std::ranges::all_of(members_, [&](int peer) {
      return counts_[index(peer, rank)].value.load(std::memory_order_acquire) >=
             counts_[index(rank, peer)].value.load(std::memory_order_relaxed);
    });
  }

private:
  struct alignas(tuning::cache_line) counter {
    std::atomic<std::uint64_t> value = 0;
  };

  std::size_t index(int from, int to) const {
    auto place = [&](int rank) -> std::size_t {
      return std::ranges::lower_bound(members_, rank) - members_.begin();
    };
    return place(from) * members_.size() + place(to);
  }

  std::vector<int> members_;
  std::vector<counter> counts_;
};

} // namespace actors::detail
