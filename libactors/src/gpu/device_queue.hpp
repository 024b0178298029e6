#pragma once

#include "gpu/nccl_handshake.hpp"
#include "gpu/nccl_op.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>

namespace actors::detail {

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
/// lock.
struct device_hooks {
  /// Says that a job has moved to another stage.
  std::function<void()> wake;
  /// Sends a message to the queue of another world rank. Messages between two ranks stay in order.
  std::function<void(int to, gpu_message message)> post;
  /// Declares the rank failed. The queue then stands still until `abort`.
  std::function<void(std::string message, std::exception_ptr cause)> fail;
  /// Whether the rank is in a phase that it declared long.
  std::function<bool()> is_in_long_phase;
};

/// Carries out one rank's agreed device calls through NCCL, in order, on one stream. No member but
/// `join` blocks, and any thread may call them.
///
/// All ranks must submit their jobs in an order that is consistent across communicators, which they
/// do if each announces a device call only once its earlier ones are agreed.
class device_queue {
public:
  /// Closes and joins.
  virtual ~device_queue() = default;

  virtual void submit(std::shared_ptr<nccl_op> job) = 0;
  virtual void deliver(gpu_message message) = 0;

  /// Stops all NCCL work of this rank. Its unfinished and later jobs are abandoned with `verdict`.
  virtual void abort(std::exception_ptr verdict) = 0;

  /// What stopped it, here or on a peer; or null.
  virtual std::exception_ptr verdict() const = 0;

  /// Whether every job has finished or been abandoned.
  virtual bool is_idle() const = 0;

  /// Starts the end of the NCCL communicators, and abandons unfinished jobs.
  virtual void close() = 0;

  /// Waits for that end, within the limits; no hook is called afterwards. It needs all members of
  /// the communicators, so close all the queues of a process before joining one.
  virtual void join() = 0;
};

/// A queue that takes no thread and no GPU before its first job.
std::unique_ptr<device_queue> make_device_queue(std::shared_ptr<device_state> device,
                                                int world_rank, device_limits limits,
                                                device_hooks hooks);

/// Loads NCCL and returns its version code. Throws `device_error` if it is missing or too old.
int nccl_version();

} // namespace actors::detail
