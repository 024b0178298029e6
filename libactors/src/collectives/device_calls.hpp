#pragma once

#include "collectives/pending_call.hpp"
#include "transport/channel.hpp"
#include "transport/gpu_message.hpp"
#include "transport/links.hpp"

namespace actors::detail {

/// How far the calls of a request on device memory must come before they are over.
enum class device_goal : std::uint8_t { launched, finished };

/// The calls of one request that are on device memory.
class device_request {
public:
  /// The streams of its buffers.
  virtual std::span<const stream_handle> buffer_streams() const = 0;

  /// Lets the calls be over once they are on the GPU's queue, or once `conclude` can put them
  /// there. It needs the engine's lock.
  virtual void settle_for_launch() = 0;

  /// For the body, once the calls are over and without the lock. It launches them if that has been
  /// left to it, and may then find them aborted after all. If they are complete, it hands over what
  /// an exchange received, and makes later work on each of `followers` see the result.
  virtual void conclude(std::span<const stream_handle> followers) = 0;

  struct releaser {
    void operator()(device_request* done) const noexcept { done->release(); }
  };

protected:
  ~device_request() = default;

private:
  virtual void release() noexcept = 0;
};

using device_request_handle = std::unique_ptr<device_request, device_request::releaser>;

/// All that the engine knows of GPUs: one rank's device calls, from their posting to their end.
/// The ranks agree on such a call as on any other, and its payload then moves behind this
/// interface.
class device_calls {
public:
  virtual ~device_calls() = default;

  // For the body, before a call is given to the engine.

  /// Sets `on_device` in a call of member `rank` that has passed `check_call`, and checks that its
  /// buffers are where it says they are. Throws `usage_error`.
  virtual void check_memory(call& made, int rank) = 0;

  /// Readies those of `calls` that are on device memory, which may reorder them. Throws
  /// `usage_error`, and `device_error` if there is neither NCCL nor staging.
  virtual device_request_handle prepare(call_list calls, device_goal goal) = 0;

  // For the holder of the engine's lock.

  /// Whether it has any call. While it has none, host calls need not ask it anything.
  bool is_busy() const { return calls_ != 0; }

  /// Whether `made` may be posted now. If not, `release` gives it back when it may.
  virtual bool enter(pending_call& made) = 0;

  /// A call that has waited and may be posted now, or null.
  virtual pending_call* release() = 0;

  virtual void on_agreed(pending_call& part) = 0;
  virtual void on_aborted(pending_call& part, const std::shared_ptr<const verdict>& cause) = 0;

  /// A poll of all calls has found nothing new.
  virtual void on_idle() = 0;

  /// The body has begun to wait for some call, or has tested one.
  virtual void on_wait() = 0;

  /// Moves the payloads of staged calls to and from other processes.
  virtual pace advance(links& wires, effort allowed) = 0;

  /// An agreed call that is over, with `aborted_by` set if it did not complete; or null.
  virtual pending_call* take_ended() = 0;

  /// Some call that is in no queue and no matcher, or null.
  virtual const pending_call* any_unlisted() const = 0;

  /// Makes the position of a waiting rank allow for the calls that are held back here.
  virtual void amend(position& where) const = 0;

  virtual void deliver(gpu_message message) = 0;

  /// The rank has begun or ended a `shrink`. If that has recovered from a verdict, its GPU
  /// communication starts afresh.
  virtual void begin_shrink() = 0;
  virtual void end_shrink(const std::shared_ptr<const verdict>& recovered) = 0;

  /// What was given up then. Destroying it waits for the GPU, so do that without the lock.
  virtual std::shared_ptr<void> take_retired() = 0;

  /// Ends all of the rank's GPU communication, until a `shrink`.
  virtual void abort(const std::shared_ptr<const verdict>& cause) = 0;

  /// What has ended it, here or on a peer; or null.
  virtual std::shared_ptr<const verdict> stopped_by() const = 0;

  /// Whether the GPU has nothing of this rank's left to do. If it has, the bell rings at the end.
  virtual bool is_drained() const = 0;

protected:
  std::size_t calls_ = 0;
};

} // namespace actors::detail
