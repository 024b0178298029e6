#pragma once

#include "cluster/cluster.hpp"
#include "transport/payload_path.hpp"

namespace actors::detail {

/// The TCP connections that carry messages between ranks. A process calls another when it first has
/// something for it, and only receipts come back on that connection. The broker is given no more
/// than `tuning::connection_window` ahead of the receipts. Any thread may use it.
class payload_connections final : public payload_path {
public:
  /// The references must outlive it.
  payload_connections(const cluster& peers, internal_failure& failure, failure_handler on_failure);
  ~payload_connections() { close(); }

  /// Nothing is sent after it, and the handler is not called.
  void close();

  /// Starts to connect to `process`, unless it has before.
  void call(int process);

  /// It never waits. Messages to one process arrive in order.
  void send(int process, rank_delivery data);

  /// Takes `event` if it is about one of these connections, and returns whether it was. A delivery
  /// is left in it for the caller.
  bool take(const connection_event& event);

  std::vector<awaited_receipt> exchange_receipts() override;

private:
  struct outgoing {
    /// 0 until the dialler has connected.
    connection_id id = 0;
    bool has_ended = false;
    std::deque<rank_delivery> unsent;
    std::uint64_t sent = 0;
    std::uint64_t acknowledged = 0;
    std::jthread dialler;
  };

  struct incoming {
    std::uint64_t received = 0;
    std::uint64_t acknowledged = 0;
  };

  outgoing& link_to(int process);
  void connect(int process, const std::stop_token& stop);
  void send_what_fits(outgoing& link);
  void take_answer(int process, const connection_event& event);
  void acknowledge(connection_id id, incoming& link);
  std::string unreachable_text(int process, std::string_view problem) const;
  static void end(outgoing& link);

  const cluster& peers_;
  internal_failure& failure_;
  failure_handler on_failure_;

  std::mutex mutex_;
  bool is_closed_ = false;
  /// By process.
  std::map<int, outgoing> outgoing_;
  std::map<connection_id, int> called_processes_;
  std::map<connection_id, incoming> incoming_;
};

} // namespace actors::detail
