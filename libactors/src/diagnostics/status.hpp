#pragma once

#include "cluster/cluster.hpp"

#include <array>
#include <condition_variable>

namespace actors::detail {

/// Lets this user's `actors status` look into a job.
class status_service {
public:
  /// Starts to answer. `ask` must lead to a call of `deliver`.
  void open(const cluster& peers, const std::function<void(bool with_stacks)>& ask);
  void close() {
    socket_.reset();
    stacks_socket_.reset();
  }

  /// Any thread may call it, at any time.
  void deliver(std::string text, bool with_stacks);

private:
  std::string fetch(const std::function<void(bool)>& ask, bool with_stacks);

  std::mutex mutex_;
  std::condition_variable delivered_;
  /// Without stacks and with them. Each socket has one question at a time.
  std::array<std::optional<std::string>, 2> texts_;
  std::unique_ptr<local_service> socket_;
  std::unique_ptr<local_service> stacks_socket_;
};

} // namespace actors::detail
