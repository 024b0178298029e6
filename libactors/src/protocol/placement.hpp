#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

namespace actors::detail {

/// Which process and host each rank of a job is in, and which of the processes this one is.
class placement {
public:
  struct process {
    int ranks = 1;
    /// Processes with equal numbers here share a host. It is below the number of processes.
    int host = 0;
    int first_rank = 0;
    /// The number of its first rank among the ranks of its host.
    int first_place = 0;
  };

  /// Numbers the ranks of `all` in order.
  placement(std::vector<process> all, int self)
      : processes_(std::move(all)), self_(self), ranks_on_(processes_.size()) {
    for (process& each : processes_) {
      each.first_rank = size_;
      each.first_place = ranks_on_[each.host];
      size_ += each.ranks;
      ranks_on_[each.host] += each.ranks;
    }
  }

  /// A job of one process.
  explicit placement(int ranks) : placement({{.ranks = ranks}}, 0) {}

  int size() const { return size_; }
  int process_count() const { return static_cast<int>(processes_.size()); }
  int self() const { return self_; }
  const process& at(int index) const { return processes_[index]; }
  const process& own() const { return processes_[self_]; }

  bool spans_processes() const { return processes_.size() > 1; }
  bool spans_hosts() const { return ranks_on_this_host() < size_; }
  int ranks_on_this_host() const { return ranks_on_[own().host]; }
  int most_ranks_on_a_host() const { return std::ranges::max(ranks_on_); }

  bool is_own(int rank) const {
    return rank >= own().first_rank && rank < own().first_rank + own().ranks;
  }

  int process_of(int rank) const {
    auto next = std::ranges::upper_bound(processes_, rank, {}, &process::first_rank);
    return static_cast<int>(std::distance(processes_.begin(), next)) - 1;
  }

  int host_of(int rank) const { return at(process_of(rank)).host; }
  bool is_on_this_host(int rank) const { return host_of(rank) == own().host; }

  /// The number of `rank` among the ranks of its host.
  int place_of(int rank) const {
    const process& home = at(process_of(rank));
    return home.first_place + rank - home.first_rank;
  }

  std::vector<int> ranks_of(int index) const {
    std::vector<int> ranks(static_cast<std::size_t>(at(index).ranks));
    std::ranges::generate(ranks, [next = at(index).first_rank]() mutable { return next++; });
    return ranks;
  }

  /// How many of `ranks` are in this process.
  std::size_t count_own(const std::vector<int>& ranks) const {
    return spans_processes() ? static_cast<std::size_t>(std::ranges::count_if(
                                   ranks, [this](int rank) { return is_own(rank); }))
                             : ranks.size();
  }

private:
  std::vector<process> processes_;
  int self_;
  int size_ = 0;
  std::vector<int> ranks_on_;
};

} // namespace actors::detail
