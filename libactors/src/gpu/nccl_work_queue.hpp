#pragma once

#include "device/poll_pace.hpp"
#include "gpu/device_queue.hpp"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>

namespace actors::detail {

/// Thrown within the device thread once its work is to be aborted.
struct work_stopped {};

/// All that a rank's device thread shares with other threads: its jobs, its messages, and the order
/// to stop. It makes no NCCL call.
class nccl_work_queue {
public:
  nccl_work_queue(std::shared_ptr<device_state> device, int world_rank, device_limits limits,
                  device_hooks hooks)
      : device_(std::move(device)), world_rank_(world_rank), limits_(limits),
        hooks_(std::move(hooks)) {}

  device_state& device() const { return *device_; }
  int world_rank() const { return world_rank_; }
  const device_limits& limits() const { return limits_; }
  const device_hooks& hooks() const { return hooks_; }

  // These are `device_queue`'s.
  void submit(std::shared_ptr<nccl_op> job);
  void deliver(gpu_message message);
  void abort(const std::exception_ptr& verdict);
  std::exception_ptr verdict() const;
  bool is_idle() const;
  void close();

  // The rest are for the device thread. Up to `rest`, they throw `work_stopped` after an abort.

  /// The next job to launch, unless there is none or too many are on the GPU.
  std::shared_ptr<nccl_op> next_waiting();
  std::shared_ptr<nccl_op> oldest_launched();
  void mark_launched(stream_mark done);
  void mark_finished();

  /// Takes the hellos of all `members`, in their order, if they are all here.
  bool take_hellos(const std::vector<int>& members, std::vector<gpu_message::hello>& all);
  bool take_welcome(const std::vector<int>& members, gpu_message::welcome& welcome);

  /// Pauses between two polls, until something arrives at the latest. With `may_sleep`, and nothing
  /// on the GPU, it stops polling.
  void rest(const poll_pace& pace, bool may_sleep);

  /// Sends to any world rank, this one included.
  void send(int to, gpu_message message);

  /// When a peer last said that it is in a long phase.
  poll_pace::clock::time_point last_phase_notice() const;

  /// Tells all peers that this rank is.
  void in_long_phase();

  bool is_closed() const;

  /// Whether some peer has aborted, so that the communicators cannot end cleanly.
  bool has_lost_peers() const;

  /// Waits for an abort or the end, for at most `limit`. Returns whether one came.
  bool await_stop(std::optional<device_limits::seconds> limit);

  /// Waits briefly until the peers that were told of the abort have noted it.
  void await_notes();

  /// Abandons all jobs, and any that come later.
  void abandon_all();

private:
  using lock_type = std::unique_lock<std::mutex>;

  lock_type lock_unless_stopped();
  void stop(lock_type& lock, const std::exception_ptr& verdict);
  void warn_peers(lock_type& lock);
  aftermath retire_passed_jobs();
  void notify();

  std::shared_ptr<device_state> device_;
  int world_rank_;
  device_limits limits_;
  device_hooks hooks_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  /// Whether anything has arrived since the device thread last rested.
  bool has_news_ = false;
  /// The unfinished jobs, of which the first `launched_` are on the GPU.
  std::deque<std::shared_ptr<nccl_op>> jobs_;
  std::size_t launched_ = 0;
  std::map<std::vector<int>, std::map<int, gpu_message::hello>> hellos_;
  std::map<std::vector<int>, gpu_message::welcome> welcomes_;
  poll_pace::clock::time_point last_phase_notice_;
  /// All ranks that this one has had a job with, and the members that were last added to them.
  std::set<int> peers_;
  std::shared_ptr<const std::vector<int>> last_members_;
  /// The peers that have aborted, and why.
  std::map<int, std::exception_ptr> gone_;
  std::set<int> warned_;
  std::set<int> noted_;
  std::exception_ptr verdict_;
  bool is_closed_ = false;
  bool is_abandoned_ = false;
};

} // namespace actors::detail
