#include "collectives/request_state.hpp"

#include <algorithm>

namespace actors::detail {

request_state::request_state(std::shared_ptr<member> on, std::span<const call_args> args,
                             const call_info& info, std::unique_ptr<held_values> values,
                             inbox_part part)
    : member_(std::move(on)), inbox_(std::move(part.inbox)), label_(info.label()),
      values_(std::move(values)) {
  calls_.reserve(args.size());
  for (const call_args& each : args) {
    call& made = calls_.emplace_back(each, label_, info.site(), member_->queue()).made;
    keep_copies(made.args);
    member_->prepare(made);
  }
  if (inbox_) {
    pending_call& only = calls_.front();
    only.inbox = inbox_.get();
    only.partner = part.awaited_count;
    only.host_announcement = part.announcement;
  }
  if (std::ranges::any_of(calls_, [](const pending_call& each) { return each.made.on_device; }))
    device_ = owner().gpu_calls().prepare(calls_, device_goal::finished);
  owner().start(calls_);
}

request_state::~request_state() {
  if (!is_finished_)
    owner().drop(calls_, std::uncaught_exceptions() > exceptions_at_start_);
}

// Only a collective has counts or an operator, and a request holds one collective at most.
void request_state::keep_copies(call_args& args) {
  in_counts_.assign(args.in_counts.begin(), args.in_counts.end());
  out_counts_.assign(args.out_counts.begin(), args.out_counts.end());
  args.in_counts = in_counts_;
  args.out_counts = out_counts_;
  if (args.what == operation::check_same) {
    checked_value_.assign(args.in.begin(), args.in.end());
    args.in = checked_value_;
  }
  if (args.op.user != nullptr) {
    user_op_ = args.op.user->copy(args.op.state);
    args.op.state = user_op_.get();
  }
}

bool request_state::suspend(std::coroutine_handle<> body) {
  if (served_inbox* inbox = served())
    return serving_.emplace(serve_until_over(inbox)).await_suspend(body);
  return owner().suspend(calls_, body);
}

void request_state::resume() {
  if (std::optional<task<>> ended = std::exchange(serving_, std::nullopt))
    ended->await_resume();
}

/// Resumes when the calls are over, or there are messages to handle.
struct request_state::news : std::suspend_always {
  request_state* awaited;
  served_inboxes served;

  bool await_suspend(std::coroutine_handle<> self) const {
    return awaited->owner().suspend(awaited->calls_, self, served);
  }
};

task<> request_state::serve_until_over(served_inbox* inbox) {
  inbox->serve();
  for (bool is_over = false; !is_over;) {
    co_await news{{}, this, {&inbox, 1}};
    owner().with_lock([&] { is_over = calls_.front().is_over(); });
    inbox->serve();
  }
}

void request_state::finish() {
  if (std::exchange(is_finished_, true))
    return;
  owner().finish(calls_);
  if (device_)
    device_->conclude({});
}

void request_state::settle_for_launch() {
  if (device_ && owner().kind() == body_kind::blocking)
    owner().with_lock([&] { device_->settle_for_launch(); });
}

void request_state::hold_back(stream_handle stream) {
  if (device_)
    device_->conclude({&stream, 1});
}

} // namespace actors::detail
