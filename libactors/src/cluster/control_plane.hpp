#pragma once

#include "cluster/connection_table.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace actors::detail {

/// A process's broker and connections, for use from any thread. Events queue up until they are
/// asked for or a handler is set.
class control_plane {
public:
  using handler = std::function<void(connection_event)>;

  static constexpr std::chrono::milliseconds tick_length{100};

  /// `failure` must outlive it.
  control_plane(broker_factory start_broker, internal_failure& failure, std::string_view secret,
                int process, int processes);

  /// Lets the peers read all that was sent, if they do so promptly.
  ~control_plane();

  // As the messages of `control_broker`.
  void listen(descriptor listener);
  connection_id call(descriptor socket);
  void send(connection_id to, control_message message);
  void watch(connection_id id, descriptor process);

  /// Throws `error` if the broker has failed.
  std::optional<connection_event> next(seconds limit);

  /// Gives `on_event` the events `earlier`, then those queued, then all later ones, one at a time.
  /// Between them it calls `on_tick`, every `tick_length`.
  void open(std::vector<connection_event> earlier, handler on_event, std::function<void()> on_tick);

  /// Returns when those will not be called again.
  void close();

  /// An exception cannot cross to the leader and back. So a verdict that arrives is given the one
  /// that was kept for its suspect.
  void keep_cause(int rank, std::exception_ptr cause);

private:
  void take(connection_event event);
  void add_cause(verdict& arrived);
  void tick_until(const std::stop_token& stop);

  internal_failure& failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<connection_event> events_;
  handler on_event_;
  std::function<void()> on_tick_ = [] {};
  bool has_left_ = false;
  std::atomic<connection_id> last_called_{0};

  std::mutex causes_mutex_;
  std::map<int, std::exception_ptr> causes_;

  connection_table table_;
  std::unique_ptr<control_broker> broker_;
  std::jthread ticker_;
};

} // namespace actors::detail
