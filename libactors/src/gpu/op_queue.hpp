#pragma once

#include "device/poll_pace.hpp"
#include "gpu/device_op.hpp"
#include "gpu/queue_setup.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

namespace actors::detail {

/// One rank's unfinished ops, whose turn it is to launch the next, and the order to stop. It makes
/// no NCCL call.
///
/// Only the holder of the turn launches. That is the caller of an op if it can claim the turn, and
/// otherwise the launch thread. The watch thread never holds it, so that it can always abort.
class op_queue {
public:
  using seconds = device_limits::seconds;

  /// `setup` must outlive it.
  explicit op_queue(const queue_setup& setup);

  // For any thread. `device_queue` describes most of these.

  bool submit(std::shared_ptr<device_op> op, bool wants_turn);

  /// `suits` is asked only if `op` is the next, when no other thread is using it.
  template <class Suits>
  bool claim(const device_op& op, Suits suits) {
    lock_type lock{mutex_};
    if (!can_launch() || ops_[launched_].get() != &op || !suits())
      return false;
    take_turn();
    return true;
  }

  void hurry();
  void abort(const std::exception_ptr& verdict);
  std::exception_ptr verdict() const;
  bool is_idle() const;
  void close();

  void on_aborting(int peer, const std::exception_ptr& verdict);
  void on_noted(int peer);
  void on_long_phase();

  /// Throws `work_stopped` after an abort.
  void require_running() const {
    if (is_stopped_.load(std::memory_order_relaxed))
      throw work_stopped{};
  }

  /// Declares the rank failed, once, and launches nothing more.
  void fail(std::string message, std::exception_ptr cause);

  /// Waits for an abort or the end, for at most `limit`. Returns whether one came.
  bool await_stop(std::optional<seconds> limit);
  void await_abandoned(const device_op& op);

  /// Retires the ops that have finished on the GPU. Returns whether there were any.
  bool retire();

  // For the launch thread.

  enum class duty : std::uint8_t {
    launch,
    /// Abort the links with `lost_peers`. The GPU has nothing of this rank's.
    drop_links,
    /// End NCCL together with the other ranks.
    finalize,
    /// It has not been given the turn.
    leave,
  };

  duty await_turn();
  std::set<int> lost_peers() const;

  // For the holder of the turn.

  /// The op that is to be launched.
  std::shared_ptr<device_op> next() const;

  /// NCCL blocks when its own queue of work is full, so only so many ops may be on the GPU.
  bool has_room() const;

  /// The end of all that has been launched, unless that is known to have passed.
  const stream_mark* tail() const { return has_tail_ ? &latest_->done : nullptr; }

  /// What a launch does unless it says otherwise.
  static constexpr std::string_view handing_over = "handing the call to NCCL";

  /// Says that the launch has moved on, and how long what it now does may take.
  void begin_activity(std::string_view what, seconds limit);

  /// `next` is on the GPU's queue or in its graph, whole or in part, and has `done` set if it can.
  void end_launch(bool is_whole);
  void end_duty();

  // For the watch thread.

  /// The oldest op, and what it waits for.
  struct oldest_op {
    std::shared_ptr<const device_op> op;
    /// It changes when the op does, or makes progress.
    std::uint64_t step = 0;
    /// Empty once it is launched.
    std::string_view activity;
    seconds limit{};
    poll_pace::clock::time_point last_phase_notice;
  };

  oldest_op oldest() const;

  /// Runs `work` unless somebody holds the turn, and keeps all from taking it meanwhile.
  template <class Work>
  void between_turns(Work work) {
    if (lock_type lock{mutex_}; !is_turn_taken_)
      work();
  }

  /// Pauses between two looks, and returns false once it is closed or stopped.
  bool rest(poll_pace& pace);

  /// Tells all peers, and itself, that this rank is in a long phase.
  void announce_long_phase();

  /// Waits for the launch thread's `finalize`, and returns whether that has gone well.
  bool await_finalized();

  /// Waits briefly until the peers that were told of the abort have noted it.
  void await_notes();

  /// Waits briefly for the turn to be free, and returns whether it is. For use after the stop.
  bool await_free_turn();

  /// The latest op that was given to the GPU, or null.
  std::shared_ptr<const device_op> latest() const;

  /// Abandons all ops, and any that come later.
  void abandon_all();

private:
  using lock_type = std::unique_lock<std::mutex>;

  bool can_launch() const;
  void take_turn();
  void free_turn(lock_type& lock);
  bool retire_passed();
  void retire_before_stop();
  void abandon(device_op& op);
  void abandon_captured();
  void stop(lock_type& lock, const std::exception_ptr& verdict);
  void warn_peers(lock_type& lock);
  void notify_all();

  const queue_setup& setup_;

  mutable std::mutex mutex_;
  /// The two threads each have their own, so that a direct launch wakes neither.
  std::condition_variable for_launcher_;
  std::condition_variable for_watcher_;
  std::condition_variable for_others_;

  /// The unfinished ops, of which the first `launched_` are on the GPU.
  std::vector<std::shared_ptr<device_op>> ops_;
  std::size_t launched_ = 0;
  std::shared_ptr<device_op> latest_;
  /// How many ops have been submitted, and for how many of them somebody is waiting.
  std::uint64_t submitted_ = 0;
  std::uint64_t awaited_ = 0;
  std::uint64_t step_ = 0;

  bool is_turn_taken_ = false;
  /// The op that the turn was taken for, if any.
  const device_op* launching_ = nullptr;
  bool has_tail_ = false;
  std::string_view activity_;
  seconds activity_limit_{};

  /// The watch thread's looks at an empty queue. After enough of them it sleeps until woken.
  int idle_looks_ = 0;
  poll_pace::clock::time_point last_phase_notice_;

  /// All ranks that this one has had an op with, and the members that were last added to them.
  std::set<int> peers_;
  std::shared_ptr<const std::vector<int>> last_members_;
  /// The peers that have aborted, and why.
  std::map<int, std::exception_ptr> gone_;
  bool has_links_to_drop_ = false;
  std::set<int> warned_;
  std::set<int> noted_;
  std::exception_ptr verdict_;
  std::atomic<bool> is_stopped_ = false;
  bool has_failed_ = false;
  bool is_closed_ = false;
  bool is_finalizing_ = false;
  bool is_abandoned_ = false;
};

} // namespace actors::detail
