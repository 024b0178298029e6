#pragma once

#include "cluster/payload_connections.hpp"
#include "cluster/payload_stalls.hpp"

namespace actors::detail {

/// The ways by which this process's ranks send data to other processes, apart from shared memory.
/// From their first use, a thread sends their receipts and watches them for stalls.
class payload_links {
public:
  /// They may be called on any thread, and must not call back.
  struct recipients {
    std::function<void(int rank, data_message)> rank;
    std::function<void(payload_trouble)> trouble;
  };

  /// The references must outlive it.
  payload_links(const join_settings& job, cluster& peers, internal_failure& failure, recipients to);
  ~payload_links() { close(); }

  void open(doorbells& bells);

  /// Nothing is delivered after it, and no bell is rung.
  void close();

  /// Messages to one process arrive in order.
  void send(int process, rank_delivery data);

  /// Takes `event` if it is about payloads, and returns whether it was.
  bool take(connection_event& event);

private:
  void start_watching();
  void keep_watching(const std::stop_token& stop);
  void look(seconds passed);
  void report_failure(int process, const std::string& why);

  cluster& peers_;
  internal_failure& failure_;
  recipients to_;

  /// A path may take it while holding its own.
  std::mutex mutex_;
  bool is_closed_ = false;
  payload_stalls stalls_;
  std::jthread watcher_;

  payload_connections connections_;
};

} // namespace actors::detail
