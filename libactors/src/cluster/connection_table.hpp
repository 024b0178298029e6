#pragma once

#include "cluster/broker.hpp"
#include "cluster/connection.hpp"

namespace actors::detail {

/// A connection has ended.
struct disconnect {
  enum cause : std::uint8_t {
    /// Before the other end had answered, or after it had but before it proved itself.
    unanswered,
    rejected,
    /// Either end has said goodbye.
    left,
    /// The connection was closed, by the other end's death or by the network.
    closed,
    /// What came on it made no sense.
    broken,
  };

  cause why = closed;
  /// For one that is `closed`: a pidfd for the other end, or null.
  std::shared_ptr<descriptor> process = {};
};

struct connection_event {
  connection_id from = 0;
  std::variant<control_message, disconnect> what;
};

/// Whether the process behind a pidfd has ended, or does within `limit`.
bool has_exited(const descriptor& process, std::chrono::milliseconds limit = {});

/// All the connections of one process. It keeps strangers out, and tells when one ends.
class connection_table {
public:
  struct handlers {
    std::function<void(connection_event)> on_event;
    verdict_registry::greeter on_verdict = nullptr;
    /// After `leave_peers`, the other ends have closed all connections.
    std::function<void()> on_left = nullptr;
    /// A message is lost for lack of memory. It is called in the handler of that exception.
    std::function<void()> on_shortage = [] { throw; };
  };

  static constexpr std::chrono::milliseconds tick_length{300};

  connection_table(const job_key& key, int process, int processes, handlers tell);

  void attach(control_broker& sockets) { sockets_ = &sockets; }

  // From the broker.
  void receive(broker_message message);
  void on_accepted(int socket);
  void on_data(int socket, std::string_view bytes);
  void on_closed(int socket);

private:
  struct entry {
    connection_id id;
    connection wire;
    /// Its handler has been told of its end.
    bool has_ended = false;
    bool is_watched = false;
    seconds added_at{0};
    /// The bytes that have come since the last tick.
    std::size_t arrived = 0;
    std::shared_ptr<descriptor> process = {};
  };

  void on(const accept_connections& order);
  void on(const add_connection& order);
  void on(const send_to_peer& order);
  void on(const watch_peer& order);
  void on(const check_peers& order);
  void on(const leave_peers& order);
  void on(const drop_peers& order);

  void send(connection_id id, const control_message& message);
  void add(int socket, connection_id id, connection::role side);
  void flush(int socket, entry& one);
  void end(entry& one, disconnect how);
  void drop(int socket, entry& one, disconnect::cause why);
  static void shut(int socket, entry& one);
  void look_after(int socket, entry& one);
  void finish_leaving();

  job_key key_;
  std::size_t most_strangers_;
  handlers tell_;
  control_broker* sockets_ = nullptr;
  verdict_registry verdicts_;
  std::map<int, entry> entries_;
  std::map<connection_id, int> sockets_by_id_;
  connection_id last_accepted_ = 0;
  bool is_leaving_ = false;
  bool has_dropped_all_ = false;

  /// This clock stands nearly still while the process is suspended, so it blames nobody for that.
  seconds now_{0};
  std::chrono::steady_clock::time_point last_tick_ = std::chrono::steady_clock::now();
};

} // namespace actors::detail
