#pragma once

#include "cluster/cluster.hpp"

#include <condition_variable>
#include <deque>

namespace actors::detail {

/// Finds out why a peer's connection has ended, and whether that proves it dead. This takes waiting
/// and dialling, which no actor may do, so it has a thread of its own.
class loss_diagnosis {
public:
  /// The references must outlive it. No call of `on_loss` comes after its destruction.
  loss_diagnosis(const join_settings& job, const cluster& peers, internal_failure& failure,
                 std::function<void(process_lost)> on_loss);

  void examine(int process, disconnect how);

  /// The network cannot carry payloads to `process`, which is the reason if it is found silent.
  void note_network_trouble(int process, const std::string& why);

private:
  void serve(const std::stop_token& stop);
  process_lost diagnose(int process, const disconnect& how);
  bool is_dead(int process, const disconnect& how) const;

  const join_settings& settings_;
  const cluster& peers_;
  internal_failure& failure_;
  std::function<void(process_lost)> on_loss_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::pair<int, disconnect>> waiting_;
  std::map<int, std::string> network_troubles_;
  std::jthread thread_;
};

} // namespace actors::detail
