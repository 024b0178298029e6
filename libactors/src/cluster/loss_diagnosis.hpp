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
  loss_diagnosis(const join_settings& job, internal_failure& failure,
                 std::function<void(link_ended)> on_end);

  void examine(int process, disconnect how);

private:
  void serve(const std::stop_token& stop);
  std::optional<std::string> fate(int process, const disconnect& how) const;

  const join_settings& settings_;
  internal_failure& failure_;
  std::function<void(link_ended)> on_end_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::pair<int, disconnect>> waiting_;
  std::jthread thread_;
};

} // namespace actors::detail
