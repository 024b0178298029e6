#pragma once

#include "cluster/cluster.hpp"

namespace actors::detail {

/// The ways by which this process's ranks send data to other processes, apart from shared memory.
class payload_links {
public:
  /// They may be called on any thread.
  struct recipients {
    std::function<void(int rank, data_message)> rank;
    std::function<void(payload_trouble)> trouble;
  };

  /// The references must outlive it.
  payload_links(const join_settings& job, cluster& peers, internal_failure& failure, recipients to);

  void open(doorbells& bells);

  /// Nothing is delivered after it, and no bell is rung.
  void close();

  /// Messages to one process arrive in order.
  void send(int process, rank_delivery data);

  /// Takes `event` if it is about payloads, and returns whether it was.
  bool take(connection_event& event);

private:
  const join_settings& settings_;
  cluster& peers_;
  internal_failure& failure_;
  recipients to_;
};

} // namespace actors::detail
