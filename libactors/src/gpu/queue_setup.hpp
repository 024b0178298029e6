#pragma once

#include "device/device_state.hpp"
#include "transport/gpu_message.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>

namespace actors::detail {

class launch_tally;

/// How long a device queue waits before it gives up.
struct device_limits {
  using seconds = std::chrono::duration<double>;

  /// For this rank's own stream to reach a call.
  seconds stream;
  /// For a call that the stream has reached. It is the longer one, so that the rank whose stream is
  /// stuck fails before those that wait for it.
  seconds peers;
  /// For NCCL to start, and to connect.
  seconds startup;
  /// For aborted work to leave the GPU, and for a clean end.
  seconds teardown;

  static device_limits for_timeout(seconds timeout) {
    return {timeout, 2 * timeout + seconds{5}, std::max(2 * timeout, seconds{120}),
            std::clamp(timeout, seconds{1}, seconds{10})};
  }
};

/// How a device queue reaches its rank. Any thread may call these, but never under the queue's
/// locks.
struct device_hooks {
  /// Says that an op has moved to another stage.
  std::function<void()> wake;
  /// Sends a message to the queue of a world rank. Chunks between two ranks stay in order, and so
  /// do their other messages.
  std::function<void(int to, gpu_message message)> post;
  /// Declares the rank failed. The queue then stands still until `abort`.
  std::function<void(std::string message, std::exception_ptr cause)> fail;
  /// Whether the rank is in a phase that it declared long.
  std::function<bool()> is_in_long_phase;
  /// What those of a new link's members that are in this process share; null if it is alone here.
  std::function<std::shared_ptr<launch_tally>(const gpu_message::welcome& link)> join_tally;
  /// Says why calls are staged. The first member of a link calls it.
  std::function<void(const std::string& reason)> warn_of_staging;
};

/// What the parts of one rank's device queue are given.
struct queue_setup {
  std::shared_ptr<device_state> device;
  int world_rank = 0;
  device_limits limits = {};
  bool allows_staging = true;
  device_hooks hooks = {};
};

/// Thrown within a queue once its work is to be aborted.
struct work_stopped {};

} // namespace actors::detail
