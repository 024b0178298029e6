#pragma once

#include "cluster/cluster.hpp"

#include <condition_variable>
#include <deque>

namespace actors::detail {

/// Finds out whether a neighbour whose connection has ended is dead. Only its own goodbye, the
/// kernel of its host or `actors run` can prove that: a network can forge a reset, and a refusal
/// too. This takes waiting, which no actor may do, so it has a thread of its own.
class loss_diagnosis {
public:
  /// The references must outlive it. No call of `on_end` comes after its destruction.
  loss_diagnosis(const join_settings& job, int self, internal_failure& failure,
                 std::function<void(link_ended)> on_end);

  void examine(int process, disconnect how);

private:
  struct ending {
    int process;
    disconnect how;
    std::chrono::steady_clock::time_point when;
  };

  void serve(const std::stop_token& stop);
  std::optional<std::string> fate(const ending& seen) const;

  const join_settings& settings_;
  int self_;
  internal_failure& failure_;
  std::function<void(link_ended)> on_end_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<ending> waiting_;
  std::jthread thread_;
};

} // namespace actors::detail
