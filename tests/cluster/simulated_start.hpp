#pragma once

#include "cluster/join_node.hpp"
#include "supervision/ring.hpp"

#include <deque>
#include <random>

namespace support {

/// The start of a job with the library's own logic, on a made-up network and clock. Each connection
/// keeps its order, and a seed chooses which process takes the next step.
class simulated_start {
public:
  class peer;

  /// What one process has done.
  struct tally {
    /// Sent and received.
    std::size_t messages = 0;
    std::size_t most_connections = 0;
    std::size_t connections = 0;
  };

  /// Process `i` has `ranks[i]` ranks. None has arrived yet.
  simulated_start(const std::vector<int>& ranks, unsigned seed);
  ~simulated_start();

  /// What it will say of itself.
  actors::detail::introduction& introduction_of(int index);

  /// Process 0 is there from the beginning.
  void arrive(int index);
  void kill(int index);
  void stop(int index);
  /// Nobody gets through to it, though it can call others.
  void hide(int index);
  /// It will report `problem` in place of being prepared.
  void spoil(int index, const std::string& problem);

  /// Has up to `steps` events dealt with. Returns whether any is left.
  bool deliver(std::size_t steps = SIZE_MAX);
  /// Lets time pass until every running process has started or is refused, and returns how much.
  actors::detail::seconds finish();

  const actors::detail::join_node& node(int index) const;
  const tally& tally_of(int index) const;

  actors::detail::join_settings settings;
  /// If it is unset, a directory arrives empty and all read the first, which saves their copies.
  bool copies_directory = true;

private:
  peer& at(int index) const { return *processes_.at(index); }

  std::vector<std::unique_ptr<peer>> processes_;
  actors::detail::ring ring_;
  /// A process for each event that is on its way.
  std::vector<int> due_;
  std::mt19937 random_;
  actors::detail::seconds now_{0};
};

} // namespace support
