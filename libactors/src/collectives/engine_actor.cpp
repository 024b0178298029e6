// The actor's side of the engine: messages, and progress while the body computes or sleeps.

#include "collectives/engine.hpp"

namespace actors::detail {

constexpr std::chrono::seconds longest_polling_pause{1};

void engine::deposit(engine_message message) noexcept {
  std::scoped_lock lock{unread_mutex_};
  guard([&] { unread_.push_back(std::move(message)); });
  has_unread_.store(true, std::memory_order_relaxed);
}

void engine::set_task(std::string_view name) {
  std::scoped_lock lock{unread_mutex_};
  task_ = name;
  task_began_ = clock::now();
}

links& engine::attach(announced_calls& calls) {
  announced_ = &calls;
  for (const std::shared_ptr<const verdict>& each : current_position(0).verdicts)
    calls.on_ruling(each);
  return *transport_;
}

void engine::receive(engine_message message) noexcept {
  deposit(std::move(message));
  if (lock_.lock_or_poke()) {
    run_while_moving();
    unlock();
  }
}

std::coroutine_handle<> engine::attend() {
  if (!lock_.lock_or_poke())
    return nullptr;
  run_while_moving();
  std::coroutine_handle<> ready = waiter_ ? waiter_->coroutine : nullptr;
  if (ready && is_wait_over())
    end_wait({&suspended_on_, 1});
  else
    ready = nullptr;
  unlock();
  return ready;
}

void engine::run_while_moving() {
  do
    read_messages();
  while (calls_.advance(effort::full) == pace::moved && !lock_.is_wanted() && !is_wait_over());
}

// The flag needs no ordering of its own: a sender that does not get the lock leaves a poke, and the
// holder acquires that before it looks again.
void engine::read_messages() {
  if (!has_unread_.load(std::memory_order_relaxed))
    return;
  std::vector<engine_message> items;
  {
    std::scoped_lock lock{unread_mutex_};
    items.swap(unread_);
    has_unread_.store(false, std::memory_order_relaxed);
  }
  for (engine_message& item : items)
    guard([&] { std::visit([this](auto& each) { on(std::move(each)); }, item); });
}

void engine::on(mailbox_message arrived) {
  if (!job_->failure->has_occurred())
    transport_->accept(std::move(arrived));
}

// A rank that loses its GPU work to a peer's verdict is affected by it, and not to blame again.
void engine::on(gpu_message arrived) {
  const auto* aborting = std::get_if<gpu_message::aborting>(&arrived.content);
  if (aborting != nullptr && verdicts_.has_recovered_from(verdict::in(aborting->verdict)))
    return;
  bool was_stopped = gpu_calls_->stopped_by() != nullptr;
  gpu_calls_->deliver(std::move(arrived));
  if (!was_stopped)
    verdicts_.set_verdict(gpu_calls_->stopped_by());
}

void engine::on(gpu_failed news) {
  if (!gpu_calls_->stopped_by())
    verdicts_.fail(std::move(news.why));
}

void engine::on(query_position order) {
  answer({order.round, 1, order.stack});
}

void engine::on(freeze order) {
  calls_.freeze();
  if (announced_ != nullptr)
    announced_->on_freeze();
  answer({order.round, order.with_history ? job_->history_length : 1,
          std::max(order.stack, stack_request::sites_only)});
}

void engine::on(const apply_ruling& order) {
  const ruling& decision = order.decision;
  if (decision.shrunk)
    calls_.complete_shrink(decision.shrunk);
  verdicts_.record(decision);
  if ((decision.is_affected || !decision.broken.empty()) &&
      !verdicts_.has_recovered_from(decision.outcome))
    gpu_calls_->abort(decision.outcome);
  calls_.abort(decision.aborted);
  calls_.thaw();
  // A failure in a call has been judged with that call. Any other is cleared by its waiter.
  if (decision.is_affected && !has_ended_ && !(waiter_ && waiter_->awaits_verdict))
    verdicts_.clear_failure();
  if (announced_ != nullptr)
    announced_->on_ruling(decision.outcome);
  job_->tell_supervisor(ruling_applied{rank_, order.round});
}

void engine::on(const abort_calls& order) {
  verdicts_.break_all(order.cause);
  calls_.abort_unshared(order.cause);
  if (announced_ != nullptr)
    announced_->on_ruling(order.cause);
}

position engine::current_position(std::size_t history_length) {
  position where{.memberships = communicators_.memberships()};
  verdicts_.describe(where);
  calls_.describe(where, history_length);
  if (const inbox_calls* inboxes = calls_.inboxes())
    inboxes->describe(where, waiter_ ? waiter_->served : served_inboxes{});
  clock::time_point now = clock::now();
  where.wait_id = wait_id_;
  where.body = body_;
  if (std::scoped_lock lock{unread_mutex_}; !task_.empty()) {
    where.task = task_;
    where.in_task = now - task_began_;
  }
  where.has_called = calls_.last_serial() != serial_before_body_;
  where.has_ended = has_ended_;
  if (clock::time_point end = phase_end_.load(); end != clock::time_point::min())
    where.since_phase = end > now ? seconds{0} : now - end;

  if (where.failed) {
    where.state = activity::failed;
  } else if (has_ended_) {
    where.state = activity::returned;
  } else if (waiter_) {
    where.state = activity::waiting;
    where.is_unwinding = waiter_->is_unwinding;
    where.awaited.resize(waiter_->rule == wait_rule::all ? 1 : 0);
    for (call_list calls : waiter_->requests) {
      if (waiter_->rule == wait_rule::any)
        where.awaited.emplace_back();
      for (const pending_call& each : calls)
        where.awaited.back().push_back(each.serial);
    }
  } else if (is_polling(now)) {
    where.state = activity::polling;
    for (const pending_call* each : calls_.posted())
      if (now - each->tested_at <= longest_polling_pause)
        where.awaited.push_back({each->serial});
  }
  gpu_calls_->amend(where);
  return where;
}

bool engine::is_polling(clock::time_point now) const {
  return now - last_poll_ <= longest_polling_pause && serial_at_last_poll_ == calls_.last_serial();
}

} // namespace actors::detail
