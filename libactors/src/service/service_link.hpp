#pragma once

#include "cluster/peer_router.hpp"
#include "service/messages.hpp"
#include "supervision/overlay.hpp"

namespace actors::detail {

/// The control connections between the processes of a service. They outlast the jobs of its ranks.
///
/// Every process is connected to every other, and an `overlay` says who is lost. A loss is repeated
/// on all connections before anything that follows from it, so a new leader knows that it is one by
/// the time that it is sent a submission.
class service_link {
public:
  /// They are called one at a time.
  struct handlers {
    std::function<void(int from, service_message)> on_message;
    /// The process may be this one.
    std::function<void(const process_lost&)> on_loss;
  };

  /// Meets the other processes, and throws what `assemble` does.
  service_link(join_settings chosen, broker_factory start_broker);
  service_link(const service_link&) = delete;
  service_link& operator=(const service_link&) = delete;
  ~service_link() { close(); }

  void open(handlers tell);

  /// Leaves the others. No handler is called after it, and nothing is sent.
  void close();

  /// Messages to one process arrive in order, unless there is a `failure`.
  void send(int process, const service_message& message) noexcept;

  /// Why a message may have been lost here, or null.
  std::exception_ptr failure() const;

  const placement& where() const { return peers_.where; }

  /// Where the others reach `process`.
  const std::string& host_of(int process) const { return peers_.endpoints[process].host; }

private:
  peer_router::recipients make_recipients();
  void transmit(int process, control_message message);
  overlay::handlers make_handlers();

  join_settings settings_;
  internal_failure failure_;
  cluster peers_;
  peer_router router_;

  std::mutex hearing_;
  handlers tell_;
  supervision_settings limits_;
  overlay overlay_;
  bool is_excluded_ = false;
  /// It guards `peers_.control`.
  std::mutex sending_;
};

} // namespace actors::detail
