#pragma once

#include "collectives/collective_queue.hpp"
#include "collectives/device_calls.hpp"
#include "collectives/history.hpp"
#include "collectives/inbox_calls.hpp"
#include "collectives/rank_verdicts.hpp"
#include "collectives/transfer_matcher.hpp"

#include <map>

namespace actors::detail {

/// One rank's calls, from the time that they are made until they are over. It has no lock and never
/// waits; the engine sees to both.
///
/// A call lies on its maker's stack, so no exception may unwind past one that is not over. What is
/// thrown while calls are posted or polled becomes a fault of the call or an `internal_failure`,
/// and the verdict on that ends the call.
class pending_calls final : private call_listener {
public:
  /// The references must outlive it.
  pending_calls(int rank, job_context& job, links& wires, device_calls& gpu_calls,
                rank_verdicts& verdicts);

  /// Takes on a checked and signed call. On a broken communicator it is aborted at once.
  void admit(pending_call& made) noexcept;

  /// See `transfer_matcher`.
  void cancel(pending_call& receive);
  void expect_retraction(int peer);

  /// Whether any call is not over, or a matcher has a cancellation to see through.
  bool has_work() const { return open_calls_ != 0 || !busy_matchers_.empty(); }
  /// Whether polling it could get anywhere.
  bool needs_polling() const { return has_work() || (inboxes_ && inboxes_->is_busy()); }
  call_serial last_serial() const { return last_serial_; }

  /// Null until the rank opens its first inbox.
  inbox_calls* inboxes() const { return inboxes_.get(); }

  /// `make(call_listener&)` returns them, as a `unique_ptr`.
  template <class Make>
  void add_inboxes(Make make) {
    inboxes_ = make(static_cast<call_listener&>(*this));
  }

  /// Leaves the next poll to the timer and returns true, if all open calls are on inboxes. Their
  /// rank is mostly about to poll itself, and the doorbell would wake its actor for every batch.
  bool poll_later() noexcept {
    return open_inbox_calls_ == open_calls_ && busy_matchers_.empty() && inboxes_ &&
           inboxes_->poll_later();
  }

  /// Whether the body is in a wait that handles messages. It may go on after its calls on inboxes
  /// are over.
  void set_serving(bool is_serving) { is_serving_ = is_serving; }

  /// Polls every call once.
  pace advance(effort allowed) noexcept;

  /// Holds back new calls until `thaw`.
  void freeze() { is_frozen_ = true; }
  void thaw();

  /// Completes the `shrink` that `outcome` is for, if the rank is in it.
  void complete_shrink(const shared_shrink& outcome);

  /// Ends these calls, each with the verdict that has broken its communicator.
  void abort(const std::vector<call_serial>& serials);

  /// Ends every call whose buffers no peer can touch, however far it has come.
  void abort_unshared(const std::shared_ptr<const verdict>& cause);

  /// Fills in its part of a position that has its memberships.
  void describe(position& where, std::size_t history_length) const;

  /// Only the history, with the names that `where.memberships` has.
  void describe_history(position& where, std::size_t history_length) const;

  std::vector<pending_call*> posted() const;

  /// Some call that is not over.
  const pending_call* any_open_call() const noexcept;

private:
  template <class Work>
  bool guard(Work work) noexcept {
    return job_.failure->guard(rank_, "its engine", work);
  }

  void on_complete(pending_call& done) override {
    if (done.device != nullptr) [[unlikely]]
      guard([&] { gpu_calls_.on_agreed(done); });
    else
      end(done, pending_call::stage::complete);
  }

  void on_disagreement() override { job_.tell_supervisor(survey_request{}); }
  void on_fault(pending_call& spoiled, const std::exception_ptr& thrown) override;

  void post_in_turn(pending_call& made);
  void post(pending_call& made);
  void set_aside(pending_call& made);
  pace advance_device_calls(pace result);
  void check_finite(pending_call& made);
  void withdraw(pending_call& posted);
  void abort_call(pending_call& made, const std::shared_ptr<const verdict>& cause);
  void end(pending_call& made, pending_call::stage how);
  transfer_matcher& matcher_for(int peer);

  int rank_;
  job_context& job_;
  links& links_;
  device_calls& gpu_calls_;
  rank_verdicts& verdicts_;
  history history_;

  std::unique_ptr<inbox_calls> inboxes_;
  std::size_t open_inbox_calls_ = 0;
  bool is_serving_ = false;

  std::map<int, transfer_matcher> matchers_;
  /// Those that are not empty.
  std::vector<collective_queue*> busy_queues_;
  std::vector<transfer_matcher*> busy_matchers_;

  call_serial last_serial_ = 0;
  std::size_t open_calls_ = 0;
  bool is_frozen_ = false;
  std::vector<pending_call*> held_;
  /// The calls that could not be posted, and all after them, which would take their places.
  pending_call* unposted_ = nullptr;
};

} // namespace actors::detail
