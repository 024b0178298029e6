#pragma once

#include "cluster/connection_table.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace actors::detail {

/// Starts a broker that drives `connections`, which must outlive it.
using broker_factory = std::unique_ptr<broker> (*)(connection_table& connections);

/// A process's connection table on its broker, for use from any thread. Events queue up until they
/// are asked for or a handler is set.
class control_plane {
public:
  control_plane(broker_factory start_broker, std::string_view secret, int process, int processes);

  /// Lets the peers read all that was sent, if they do so promptly.
  ~control_plane();

  void listen(descriptor listener);
  connection_id call(descriptor connection);
  void send(connection_id to, control_message message);
  void watch(connection_id id, descriptor process, seconds warn_after, seconds lost_after);
  void distrust(connection_id id);

  std::optional<connection_event> next(seconds limit);

  /// Gives `on_event` the events `earlier`, then those queued, then all later ones, on the broker's
  /// thread.
  void open(std::vector<connection_event> earlier, connection_table::handler on_event,
            verdict_registry::greeter on_verdict);

  /// Returns when neither of those will be called again.
  void close();

private:
  /// Runs `work` on the broker's thread, and waits for it.
  void run(const std::function<void()>& work);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<connection_event> events_;
  bool has_left_ = false;
  connection_id last_called_ = 0;
  connection_table table_;
  std::unique_ptr<broker> broker_;
};

} // namespace actors::detail
