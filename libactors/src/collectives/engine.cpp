// The body's side of the engine: making calls, waiting for them, and handing over to the actor.

#include "collectives/engine.hpp"

#include "collectives/call_rules.hpp"
#include "collectives/open_channel.hpp"

#include <algorithm>

namespace actors::detail {

namespace {

// Calls mostly end in order, so the last is the likeliest to be open.
bool is_over(call_list calls) {
  return (calls.empty() || calls.back().is_over()) &&
         std::ranges::all_of(calls, &pending_call::is_over);
}

/// Whether the library builds nothing on the call's result.
bool can_be_skipped(const pending_call& made) {
  operation what = made.made.args.what;
  return made.inbox == nullptr && !is_inbox_call(what) && !is_graph_call(what) &&
         what != operation::split && what != operation::duplicate && what != operation::shrink;
}

bool has_messages(served_inboxes served) {
  return std::ranges::any_of(served, &served_inbox::has_messages);
}

} // namespace

engine::engine(int rank, std::shared_ptr<job_context> job, std::unique_ptr<transport> wires,
               std::shared_ptr<device_state> device, std::unique_ptr<device_calls> gpu_calls)
    : rank_(rank), job_(std::move(job)), bell_(job_->bells[rank]), transport_(std::move(wires)),
      device_(std::move(device)), gpu_calls_(std::move(gpu_calls)), communicators_(job_->where),
      verdicts_(*job_), calls_(rank, *job_, *transport_, *gpu_calls_, verdicts_),
      patience_(job_->spins) {}

void engine::join(collective_queue& queue) {
  hold held{*this};
  std::unique_ptr<channel> opened = open_channel(queue, *transport_, *gpu_calls_, *job_);
  communicators_.add(queue);
  queue.connect(std::move(opened));
}

void engine::leave(collective_queue& queue) noexcept {
  hold held{*this};
  // A channel may hold what only the holder of the engine may touch.
  queue.connect(nullptr);
  guard([&] { communicators_.remove(queue); });
}

std::vector<int> engine::survivors_of(communicator_id shrink_communicator) {
  std::shared_ptr<void> retired;
  hold held{*this};
  retired = gpu_calls_->take_retired();
  return verdicts_.shrink_result_of(shrink_communicator).ranks;
}

void engine::begin_body(std::uint64_t number, body_kind kind) {
  hold held{*this};
  kind_ = kind;
  body_ = number;
  serial_before_body_ = calls_.last_serial();
  has_ended_ = false;
  verdicts_withheld_ = 0;
  verdicts_.clear_failure();
}

body_ended engine::end_body(const std::exception_ptr& thrown) noexcept {
  hold held{*this};
  body_ended news{.body = body_, .rank = rank_};
  has_ended_ = true;
  if (thrown) {
    auto write = [&] { return message_of(thrown); };
    if (!verdict::in(thrown))
      news.thrown = failure{text_or_out_of_memory(write), thrown};
    // A verdict on others can reach a rank through its GPU work alone.
    else if (verdict::in(thrown) == gpu_calls_->stopped_by())
      verdicts_.set_verdict(verdict::in(thrown));
    verdicts_.clear_failure();
    verdicts_.fail({text_or_out_of_memory(write), thrown});
  }
  if (const pending_call* open = calls_.any_open_call()) {
    auto write = [&] {
      return "it ended while " + describe_with_site(record_of(open->made)) + " was unfinished";
    };
    fail_and_wait({text_or_out_of_memory(write)}, {});
  }
  if (!gpu_calls_->is_drained())
    block({.awaits_gpu = true});
  bool may_leave_messages = calls_.inboxes() != nullptr && calls_.inboxes()->may_leave_messages();
  news.needs_judgement =
      !verdicts_.affected_by() &&
      (verdicts_.has_failed() || communicators_.owes_steps() || may_leave_messages);
  news.has_given_up = verdicts_.affected_by() != nullptr;
  return news;
}

void engine::check(call_list calls) const {
  if (has_ended_ && !calls.empty())
    refuse(calls.front().made, "the body of this communicator's rank has ended");
  if (is_in_handler_ && !calls.empty() && !awaits_handler(calls.front().made.args.what))
    refuse(calls.front().made, "a handler may send and ask, but not make this call");
  require_no_wait();
  claims_.check(calls);
}

void engine::require_no_wait() const {
  if (waiter_)
    throw usage_error{"two threads are using one rank's communicators at once"};
}

void engine::require_thread(const pending_call& made) const {
  if (kind_ == body_kind::coroutine)
    refuse(made.made, "a coroutine must not block its worker; co_await the call's async() form");
}

void engine::perform(call_list calls) {
  hold held{*this};
  require_thread(calls.front());
  check(calls);
  for (pending_call& each : calls)
    calls_.admit(each);
  if (calls.size() != 1 || !spin_for(calls.front()))
    block({.requests = {&calls, 1}});
}

// Most calls between ranks with their own cores end within the spin. Nobody can look at the engine
// meanwhile, so they need no record of a wait, unless the job is being observed.
bool engine::spin_for(const pending_call& made) {
  if (!job_->observers.empty())
    return false;
  for (;;) {
    pace result = calls_.advance(effort::full);
    if (made.is_over()) {
      patience_.reset();
      return true;
    }
    if (has_unread_.load(std::memory_order_relaxed) || (result != pace::moved && !patience_.spin()))
      return false;
  }
}

void engine::start(call_list calls) {
  hold held{*this};
  check(calls);
  claims_.add(calls);
  for (pending_call& each : calls)
    calls_.admit(each);
  while (calls_.advance(effort::brief) == pace::moved && calls_.has_work()) {
  }
}

bool engine::test(call_list calls) {
  hold held{*this};
  read_messages();
  calls_.advance(effort::brief);
  if (is_over(calls))
    return true;
  if (gpu_calls_->is_busy())
    gpu_calls_->on_wait();

  clock::time_point now = clock::now();
  if (!is_polling(now))
    ++wait_id_;
  for (pending_call& each : calls)
    each.tested_at = now;
  last_poll_ = now;
  serial_at_last_poll_ = calls_.last_serial();
  return false;
}

std::optional<std::size_t> engine::wait(std::span<const call_list> requests, wait_rule rule,
                                        served_inboxes served) {
  hold held{*this};
  require_no_wait();
  if (auto first = std::ranges::find_if_not(requests, &call_list::empty); first != requests.end())
    require_thread(first->front());
  block({.requests = requests, .rule = rule, .served = served});
  if (!served.empty() && !(rule == wait_rule::all ? std::ranges::all_of(requests, is_over)
                                                  : std::ranges::any_of(requests, is_over)))
    return std::nullopt;
  return static_cast<std::size_t>(std::ranges::find_if(requests, is_over) - requests.begin());
}

bool engine::suspend(call_list calls, std::coroutine_handle<> body, served_inboxes served) {
  hold held{*this};
  require_no_wait();
  if (kind_ != body_kind::coroutine) {
    block({.requests = {&calls, 1}, .served = served});
    return false;
  }
  read_messages();
  while (!is_over(calls) && calls_.advance(effort::full) == pace::moved) {
  }
  if (is_over(calls) || has_messages(served))
    return false;
  suspended_on_ = calls;
  begin_wait({.requests = {&suspended_on_, 1}, .coroutine = body, .served = served});
  return true;
}

void engine::finish(call_list calls) {
  hold held{*this};
  claims_.remove(calls);
  last_poll_ = {};
}

// Whether the calls happen to be over does not matter, or the error would come and go with timing.
// It does where an exception or a verdict has cut the body short: that is then the error.
void engine::drop(call_list calls, bool is_unwinding) noexcept {
  hold held{*this};
  claims_.remove(calls);
  if (calls.empty() || (is_over(calls) && (is_unwinding || has_ended_ || verdicts_.affected_by())))
    return;
  auto write = [&] {
    return (is_unwinding ? "an exception dropped the unfinished request "
                         : "it dropped the unfinished request ") +
           describe_with_site(record_of(calls.front().made));
  };
  fail_and_wait({.message = text_or_out_of_memory(write), .is_provisional = is_unwinding},
                {&calls, 1});
}

// A second exception out of a destructor would end the process, and nobody would see the first. But
// a destructor may also catch verdicts and rely on that, so only this one kind is withheld. One
// that loops until a call gives some result must still be got out.
void engine::throw_verdict(const pending_call& aborted) {
  constexpr int most_withheld = 100'000;
  if (std::uncaught_exceptions() == 0)
    verdicts_withheld_ = 0;
  else if (aborted.aborted_by->is_about_unwinding && can_be_skipped(aborted) &&
           ++verdicts_withheld_ <= most_withheld)
    return;
  std::rethrow_exception(exception_for(aborted.aborted_by));
}

void engine::fail(failure why) {
  hold held{*this};
  require_no_wait();
  fail_and_wait(std::move(why), {});
  std::rethrow_exception(exception_for(verdicts_.affected_by()));
}

void engine::fail_and_wait(failure why, std::span<const call_list> requests) {
  verdicts_.fail(std::move(why));
  block({.requests = requests, .awaits_verdict = true});
  if (!has_ended_)
    verdicts_.clear_failure();
}

void engine::begin_wait(waiter wanted) {
  waiter_ = wanted;
  calls_.set_serving(!wanted.served.empty());
  ++wait_id_;
  if (gpu_calls_->is_busy())
    gpu_calls_->on_wait();
  if (job_->observers.empty())
    return;
  waiting_since_ = clock::now();
  for (call_list calls : wanted.requests)
    for (const pending_call& each : calls)
      each.queue->note_wait(waiting_since_);
}

// A wait is put down to the one call that was held up for the greatest part of it.
void engine::end_wait(std::span<const call_list> requests) {
  waiter_.reset();
  calls_.set_serving(false);
  if (job_->observers.empty())
    return;
  const pending_call* slowest = nullptr;
  clock::duration longest{0};
  for (call_list calls : requests) {
    for (const pending_call& each : calls) {
      clock::duration length = each.held_up.since(waiting_since_);
      if (length > longest) {
        longest = length;
        slowest = &each;
      }
    }
  }
  if (slowest != nullptr)
    for (const auto& watcher : job_->observers)
      guard([&] { watcher->on_wait(*slowest, longest); });
}

bool engine::is_wait_over() {
  if (!waiter_)
    return false;
  if (has_messages(waiter_->served))
    return true;
  std::span<const call_list>& requests = waiter_->requests;
  if (waiter_->rule == wait_rule::any)
    return std::ranges::any_of(requests, is_over);
  while (!requests.empty() && is_over(requests.front()))
    requests = requests.subspan(1);
  return requests.empty() && (!waiter_->awaits_gpu || gpu_calls_->is_drained()) &&
         (!waiter_->awaits_verdict ||
          (verdicts_.affected_by() && (!has_ended_ || calls_.any_open_call() == nullptr)));
}

void engine::block(waiter wanted) {
  begin_wait(wanted);
  bell_.disarm();

  // Only a step or a message can end the wait, so an idle poll need not look at it.
  for (bool is_over_now = is_wait_over(); !is_over_now;) {
    bool has_news = has_unread_.load(std::memory_order_relaxed);
    if (has_news) {
      note_unwinding();
      read_messages();
    }
    if (calls_.advance(effort::full) == pace::moved) {
      patience_.reset();
    } else if (!has_news) {
      if (patience_.pause())
        continue;
      note_unwinding();
      unlock();
      bell_.sleep();
      lock_.lock();
      bell_.disarm();
      patience_.reset();
    }
    if (has_question_for_body()) [[unlikely]]
      answer_as_body();
    is_over_now = is_wait_over();
  }
  end_wait(wanted.requests);
  patience_.reset();
}

// It precedes whatever may give the rank's position, and so costs a short wait nothing.
void engine::note_unwinding() {
  if (waiter_)
    waiter_->is_unwinding = std::uncaught_exceptions() > 0;
}

void engine::unlock() {
  if (!waiter_ && !calls_.needs_polling() && progress_counter() == idle && !has_ended_ &&
      !has_unread_.load(std::memory_order_relaxed) && lock_.try_unlock())
    return;
  hand_over();
}

[[gnu::noinline]] void engine::hand_over() {
  do {
    read_messages();
    rest();
  } while (!lock_.try_unlock());
}

listener engine::listener_now() const {
  if (waiter_)
    return waiter_->coroutine ? listener::actor : listener::thread;
  return kind_ == body_kind::coroutine ? listener::progress_actor : listener::actor;
}

// Leaves the engine so that its next step will be taken: the bell is armed and nothing can move, or
// the bell has been rung.
void engine::rest() {
  while (waiter_ || calls_.needs_polling()) {
    if (progress_counter() == idle || progress_counter() == ended)
      progress_counter_.store(calls_.last_serial() + 1, std::memory_order_relaxed);
    if (!waiter_ && calls_.poll_later()) {
      bell_.disarm();
      return;
    }
    bell_.arm(listener_now());
    pace result =
        is_wait_over() || has_question_for_body() ? pace::deferred : calls_.advance(effort::brief);
    if (result == pace::deferred)
      bell_.ring_after_fence();
    else if (result == pace::idle)
      transport_->rest();
    if (result != pace::moved)
      return;
  }
  bell_.disarm();
  progress_counter_.store(has_ended_ ? ended : idle, std::memory_order_relaxed);
}

} // namespace actors::detail
