#pragma once

#include "cluster/connection.hpp"
#include "transport/descriptor.hpp"

namespace actors::detail {

/// Numbers a process's connections. No number is used twice.
using connection_id = std::int64_t;

/// A connection has ended.
struct disconnect {
  enum cause : std::uint8_t {
    /// Before the other end had answered, or after it had but before it proved itself.
    unanswered,
    rejected,
    /// Either end has said goodbye; or the other is known to have died, or has been silent for too
    /// long.
    left,
    died,
    silent,
    /// The connection was closed, by the other end's death or by the network.
    closed,
    /// The connection has failed, and the other end may well be alive.
    broken,
  };

  cause why = died;
};

/// A connection has been silent for a while, or is so no longer.
struct silence {
  seconds length{0};
};

struct connection_event {
  connection_id from = 0;
  std::variant<control_message, disconnect, silence> what;
};

/// The sockets under a connection table, and the thread that it runs on. A connection is known by
/// its descriptor. Only `post` may be called from another thread.
class broker {
public:
  virtual ~broker() = default;

  virtual void post(std::function<void()> work) = 0;
  virtual void listen(descriptor listener) = 0;
  virtual int adopt(descriptor socket) = 0;
  virtual void write(int socket, std::string_view bytes) = 0;
};

/// All the connections of one process. It keeps strangers out, and tells when a peer is dead or
/// silent.
class connection_table {
public:
  using handler = std::function<void(connection_event)>;

  /// How often `on_tick` must be called.
  static constexpr std::chrono::milliseconds tick_length{100};

  connection_table(const job_key& key, int process, int processes, handler on_event);

  void attach(broker& sockets) { sockets_ = &sockets; }
  void set_handler(handler on_event) { on_event_ = std::move(on_event); }
  verdict_registry& verdicts() { return verdicts_; }

  // From the broker.
  void on_accepted(int socket);
  void on_data(int socket, std::string_view bytes);
  void on_closed(int socket);
  void on_tick();

  /// Starts a connection on a socket that this process has connected. Such connections have
  /// positive numbers.
  void call(connection_id id, descriptor socket);

  /// It does nothing if the connection has ended.
  void send(connection_id id, const control_message& message);

  /// From now on the connection has heartbeats. `process` is a pidfd for the other end, or none.
  void watch(connection_id id, descriptor process, seconds warn_after, seconds lost_after);

  /// Ends the connection as `silent` shortly, unless it ends otherwise by then.
  void distrust(connection_id id);

  /// Says goodbye on all connections, and calls `on_done` when the other ends have closed them.
  void leave(std::function<void()> on_done);

  /// Ends all connections at once.
  void drop_all();

private:
  struct entry {
    connection_id id;
    connection wire;
    /// Its handler has been told of its end. A silent one stays connected, so that it can be told.
    bool has_ended = false;
    bool is_watched = false;
    bool is_silent = false;
    seconds heard_at{0};
    seconds spoke_at{0};
    std::optional<seconds> distrusted_at = {};
    descriptor process = {};
  };

  void add(int socket, connection_id id, connection::role side);
  void flush(int socket, entry& one);
  void end(entry& one, disconnect::cause why);
  void drop(int socket, entry& one, disconnect::cause why);
  void look_after(int socket, entry& one);
  void finish_leaving();

  job_key key_;
  std::size_t most_strangers_;
  handler on_event_;
  broker* sockets_ = nullptr;
  verdict_registry verdicts_;
  std::map<int, entry> entries_;
  std::map<connection_id, int> sockets_by_id_;
  connection_id last_accepted_ = 0;
  std::function<void()> on_left_;

  seconds warn_after_{0};
  seconds lost_after_ = seconds::max();
  /// This clock stands nearly still while the process is suspended, so it blames nobody for that.
  seconds now_{0};
  std::chrono::steady_clock::time_point last_tick_ = std::chrono::steady_clock::now();
  /// After a long suspension it may have been excluded, and the job may have ended without it.
  seconds unsure_until_{0};
};

} // namespace actors::detail
