#pragma once

#include "runtime/control/line.hpp"
#include "transport/descriptor.hpp"

namespace actors::detail {

/// Numbers a process's connections. No number is used twice.
using line_id = std::int64_t;

/// A line has ended.
struct hangup {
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

/// A line has been silent for a while, or is so no longer.
struct lull {
  seconds length{0};
};

struct line_event {
  line_id line = 0;
  std::variant<control_message, hangup, lull> what;
};

/// The sockets under a switchboard, and the thread that it runs on. A connection is known by its
/// descriptor. Only `post` may be called from another thread.
class broker {
public:
  virtual ~broker() = default;

  virtual void post(std::function<void()> work) = 0;
  virtual void listen(descriptor listener) = 0;
  virtual int adopt(descriptor connection) = 0;
  virtual void write(int connection, std::string_view bytes) = 0;
};

/// All the lines of one process. It keeps strangers out, and tells when a peer is dead or silent.
class switchboard {
public:
  using handler = std::function<void(line_event)>;

  /// How often `on_tick` must be called.
  static constexpr std::chrono::milliseconds tick_length{100};

  switchboard(const job_key& key, int process, int processes, handler on_event);

  void attach(broker& sockets) { sockets_ = &sockets; }
  void set_handler(handler on_event) { on_event_ = std::move(on_event); }
  verdict_registry& verdicts() { return verdicts_; }

  // From the broker.
  void on_accepted(int connection);
  void on_data(int connection, std::string_view bytes);
  void on_closed(int connection);
  void on_tick();

  /// Starts a line on a socket that this process has connected. Such lines have positive numbers.
  void call(line_id id, descriptor connection);

  /// It does nothing if the line has ended.
  void send(line_id id, const control_message& message);

  /// From now on the line has heartbeats. `process` is a pidfd for the other end, or none.
  void watch(line_id id, descriptor process, seconds warn_after, seconds lost_after);

  /// Ends the line as `silent` shortly, unless it ends otherwise by then.
  void distrust(line_id id);

  /// Says goodbye on all lines, and calls `on_done` when the other ends have closed them.
  void leave(std::function<void()> on_done);

  /// Ends all connections at once.
  void drop_all();

private:
  struct entry {
    line_id id;
    line wire;
    /// Its handler has been told of its end. A silent one stays connected, so that it can be told.
    bool has_ended = false;
    bool is_watched = false;
    bool is_in_lull = false;
    seconds heard_at{0};
    seconds spoke_at{0};
    std::optional<seconds> distrusted_at = {};
    descriptor process = {};
  };

  void add(int connection, line_id id, line::role side);
  void flush(int connection, entry& one);
  void end(entry& one, hangup::cause why);
  void drop(int connection, entry& one, hangup::cause why);
  void look_after(int connection, entry& one);
  void finish_leaving();

  job_key key_;
  std::size_t most_strangers_;
  handler on_event_;
  broker* sockets_ = nullptr;
  verdict_registry verdicts_;
  std::map<int, entry> entries_;
  std::map<line_id, int> connections_;
  line_id last_accepted_ = 0;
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
