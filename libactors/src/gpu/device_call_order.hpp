#pragma once

#include "collectives/job_context.hpp"
#include "gpu/device_call.hpp"

#include <vector>

namespace actors::detail {

/// One rank's device calls, from their posting to their end. It belongs to the rank's pending
/// calls.
///
/// A rank's NCCL work runs on one stream, so all ranks need it in an order that is consistent
/// across communicators. They get that by announcing a device call only once their earlier ones are
/// agreed: the time of agreement then orders all calls. Ranks that disagree on the order wait for
/// each other on the host, where the supervisor sees the cycle.
class device_call_order {
public:
  /// `job` must outlive it.
  device_call_order(int rank, job_context& job);

  const std::shared_ptr<device_state>& device() const { return device_; }

  /// Whether it has any call. While it has none, host calls need not ask it anything.
  bool is_busy() const { return calls_ != 0; }

  /// Whether `made` may be posted now. If not, `release` gives it back when it may.
  bool enter(pending_call& made);

  /// A call that has waited and may be posted now, or null.
  pending_call* release();

  void on_agreed(pending_call& part);
  void on_aborted(pending_call& part, const std::shared_ptr<const verdict>& cause);

  /// Launches the matched parts of a group if a peer may be waiting for them. It must follow a poll
  /// of all calls that found nothing new.
  void send_ahead();

  /// An agreed call that is over, with `aborted_by` set if it did not complete; or null.
  pending_call* take_ended();

  /// Some call that is in no queue and no matcher, or null.
  const pending_call* any_unlisted() const;

  /// Makes the position of a waiting rank allow for the calls that are held back here.
  void amend(position& where) const;

  void deliver(gpu_message message);

  /// The rank has begun or ended a `shrink`. If that has `recovered` a verdict, the lane starts
  /// afresh.
  void begin_shrink() { is_shrinking_ = true; }
  void end_shrink(const std::shared_ptr<const verdict>& recovered);

  /// The queues that were given up then. Destroying one waits for NCCL to let go of the GPU.
  std::vector<std::unique_ptr<device_queue>> take_retired() { return std::exchange(retired_, {}); }

  /// Ends all of the rank's GPU communication, until a `shrink`.
  void abort(const std::shared_ptr<const verdict>& cause);

  /// What has ended it, here or on a peer; or null.
  std::shared_ptr<const verdict> stopped_by() const;

  /// Whether the GPU has nothing of this rank's left to do.
  bool is_drained() const { return !queue_ || queue_->is_idle(); }

  /// Null until it is first needed.
  device_queue* queue() const { return queue_.get(); }

private:
  bool must_wait(const pending_call& made, std::size_t earlier) const;
  device_queue& open_queue();

  int rank_;
  job_context& job_;
  std::shared_ptr<device_state> device_;
  std::shared_ptr<const verdict> aborted_by_;
  std::size_t calls_ = 0;
  /// Each in the order of posting. Host calls wait too, where they must follow a device call.
  std::vector<pending_call*> waiting_;
  std::vector<pending_call*> announced_;
  std::vector<pending_call*> agreed_;
  /// The group that `send_ahead` is to split.
  device_call* awaited_group_ = nullptr;
  std::unique_ptr<device_queue> queue_;
  bool is_shrinking_ = false;
  std::vector<gpu_message> early_messages_;
  std::vector<std::unique_ptr<device_queue>> retired_;
};

} // namespace actors::detail
