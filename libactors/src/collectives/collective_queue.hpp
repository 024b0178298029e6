#pragma once

#include "collectives/pending_call.hpp"
#include "collectives/script_tracker.hpp"
#include "transport/channel.hpp"

#include <memory>
#include <optional>

namespace actors::detail {

/// One rank's collectives on one communicator. They go through its channel one at a time, which
/// holds none back for good: all members make them in the same order.
class collective_queue {
public:
  collective_queue(std::shared_ptr<const communicator_info> info, int rank)
      : info_(std::move(info)), rank_(rank) {}

  void connect(std::unique_ptr<channel> opened) { channel_ = std::move(opened); }

  const std::shared_ptr<const communicator_info>& info() const { return info_; }
  int rank() const { return rank_; }
  int size() const { return static_cast<int>(info_->ranks.size()); }

  bool empty() const { return first_ == nullptr; }

  /// The oldest call; the others follow by `next`.
  pending_call* first() const { return first_; }

  /// Numbers `made`, and announces it if it is the oldest. If it throws, it has not taken the call.
  void push(pending_call& made, call_listener& listener);

  pace advance(effort allowed, call_listener& listener);

  /// Ends the oldest call, which is complete.
  void complete_first(call_listener& listener);

  bool shares_buffers() const { return channel_->shares_buffers(); }

  /// Takes out a call that will never be agreed, and all later ones, unless it is out already.
  void remove(pending_call& aborted);

  /// While the job is observed: the body has begun to wait for one of these calls.
  void note_wait(clock::time_point now) { awaited_at_ = now; }

  membership standing() const;

  /// Whether its declared protocol needs a further call.
  bool owes_steps() const { return script_ && !script_->may_end(); }

  /// Checks further calls against a declared protocol. Throws `usage_error` if it has one.
  void follow(script lines);

  /// Stops checking, if the protocol may end here.
  void stop_following();

  /// What the declared protocol allows next.
  std::string expected() const { return script_ ? script_->expected() : ""; }

private:
  void begin_first(call_listener& listener);
  step_result advance_timed(effort allowed, clock::time_point announced_at);

  std::shared_ptr<const communicator_info> info_;
  int rank_;
  std::unique_ptr<channel> channel_;
  pending_call* first_ = nullptr;
  pending_call* last_ = nullptr;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
  /// The oldest call will not complete, and the channel must be left alone.
  bool is_halted_ = false;
  bool has_left_script_ = false;
  /// While the job is observed: when the oldest call was announced, until it is agreed.
  std::optional<clock::time_point> announced_at_;
  clock::time_point awaited_at_;
  std::optional<script_tracker> script_;
};

} // namespace actors::detail
