// The actor's side of the engine: mail, orders, and progress while the body computes or sleeps.

#include "collectives/engine.hpp"

namespace actors::detail {

constexpr std::chrono::seconds longest_polling_pause{1};

void engine::deposit(mail item) {
  std::scoped_lock lock{mail_mutex_};
  mail_.push_back(std::move(item));
  has_mail_.store(true, std::memory_order_relaxed);
}

void engine::receive(mail item) {
  deposit(std::move(item));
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
    read_mail();
  while (calls_.advance(effort::full) == pace::moved && !lock_.is_wanted() && !is_wait_over());
}

// The flag needs no ordering of its own: a sender that does not get the lock leaves a poke, and the
// holder acquires that before it looks again.
void engine::read_mail() {
  if (!has_mail_.load(std::memory_order_relaxed))
    return;
  std::vector<mail> items;
  {
    std::scoped_lock lock{mail_mutex_};
    items.swap(mail_);
    has_mail_.store(false, std::memory_order_relaxed);
  }
  for (mail& item : items) {
    if (auto* arrived = std::get_if<owned_packet>(&item))
      transport_->accept(std::move(*arrived));
    else if (auto* round = std::get_if<tally_message>(&item))
      transport_->accept(std::move(*round));
    else if (auto* from_device = std::get_if<device_news>(&item))
      accept(std::move(*from_device));
    else if (const auto* next = std::get_if<order>(&item))
      obey(*next);
  }
}

void engine::obey(const order& next) {
  answer reply{.rank = rank_, .round = next.round};
  if (next.what == order::rule) {
    apply(next.decision);
    // A failure in a call has been judged with that call. Any other is cleared by its waiter.
    if (next.decision.is_affected && !has_ended_ && !(waiter_ && waiter_->awaits_verdict))
      verdicts_.clear_failure();
  } else {
    if (next.what == order::freeze)
      calls_.freeze();
    reply.where = current_position(next.with_history ? job_->history_length : 1);
  }
  job_->tell_supervisor(std::move(reply));
}

// A rank that loses its GPU work to a peer's verdict is affected by it, and not to blame again.
void engine::accept(device_news arrived) {
  if (auto* from_peer = std::get_if<gpu_message>(&arrived)) {
    const auto* aborting = std::get_if<gpu_message::aborting>(&from_peer->content);
    if (aborting != nullptr && verdicts_.has_recovered_from(verdict::in(aborting->verdict)))
      return;
    bool was_stopped = gpu_calls_->stopped_by() != nullptr;
    gpu_calls_->deliver(std::move(*from_peer));
    if (!was_stopped)
      verdicts_.set_verdict(gpu_calls_->stopped_by());
  } else if (!gpu_calls_->stopped_by()) {
    verdicts_.fail(std::get<failure>(std::move(arrived)));
  }
}

void engine::apply(const ruling& decision) {
  if (decision.shrunk)
    calls_.complete_shrink(*decision.shrunk);
  verdicts_.record(decision);
  if ((decision.is_affected || !decision.broken.empty()) &&
      !verdicts_.has_recovered_from(decision.outcome))
    gpu_calls_->abort(decision.outcome);
  calls_.abort(decision.aborted);
  calls_.thaw();
}

position engine::current_position(std::size_t history_length) {
  position where{.memberships = communicators_.memberships()};
  verdicts_.describe(where);
  calls_.describe(where, history_length);
  clock::time_point now = clock::now();
  where.wait_id = wait_id_;
  where.body = bodies_;
  where.has_ended = has_ended_;
  if (clock::time_point end = phase_end_.load(); end != clock::time_point::min())
    where.since_phase = end > now ? seconds{0} : now - end;

  if (where.failed) {
    where.state = activity::failed;
  } else if (has_ended_) {
    where.state = activity::returned;
  } else if (waiter_) {
    where.state = activity::waiting;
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
