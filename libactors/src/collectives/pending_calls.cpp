#include "collectives/pending_calls.hpp"

#include "actors/call_info.hpp"
#include "reduce/finite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace actors::detail {

namespace {

/// Polls each of `busy`, and takes out those that have run dry.
template <class Worker>
pace advance_each(std::vector<Worker*>& busy, effort allowed, call_listener& listener) {
  pace result = pace::idle;
  for (std::size_t at = 0; at < busy.size();) {
    result = std::max(result, busy[at]->advance(allowed, listener));
    if (busy[at]->empty()) {
      busy[at] = busy.back();
      busy.pop_back();
    } else {
      ++at;
    }
  }
  return result;
}

} // namespace

pending_calls::pending_calls(int rank, job_context& job, links& wires, device_calls& gpu_calls,
                             rank_verdicts& verdicts)
    : rank_(rank), job_(job), links_(wires), gpu_calls_(gpu_calls), verdicts_(verdicts),
      history_(job.history_length, job.keeps_stacks) {
  busy_queues_.reserve(2);
  busy_matchers_.reserve(2);
  held_.reserve(2);
}

void pending_calls::admit(pending_call& made) noexcept {
  made.serial = ++last_serial_;
  ++open_calls_;
  open_inbox_calls_ += made.inbox != nullptr ? 1 : 0;
  if (!guard([&] { is_frozen_ ? held_.push_back(&made) : post_in_turn(made); }))
    set_aside(made);
}

void pending_calls::set_aside(pending_call& made) {
  made.next = std::exchange(unposted_, &made);
}

void pending_calls::post_in_turn(pending_call& made) {
  if ((made.device == nullptr && !gpu_calls_.is_busy()) || awaits_handler(made.made.args.what) ||
      gpu_calls_.enter(made))
    post(made);
}

// The announcement goes first, so that the bookkeeping runs while it travels.
void pending_calls::post(pending_call& made) {
  if (verdicts_.has_any_broken()) [[unlikely]] {
    if (std::shared_ptr<const verdict> cause = verdicts_.breaker_of(made.queue->info()->id)) {
      abort_call(made, cause);
      return;
    }
  }
  if (unposted_ != nullptr) [[unlikely]] {
    set_aside(made);
    return;
  }
  if (!job_.observers.empty())
    made.posted_at = clock::now();
  const call_args& args = made.made.args;
  if (!has_peer(args.what)) {
    if (job_.checks_finite && is_reduction(args.what) && made.device == nullptr)
      check_finite(made);
    if (made.queue->empty())
      busy_queues_.push_back(made.queue);
    made.queue->push(made, *this);
  } else if (is_transfer(args.what) && args.peer != no_rank) {
    transfer_matcher& matcher = matcher_for(args.peer);
    if (matcher.empty())
      busy_matchers_.push_back(&matcher);
    matcher.push(made);
  } else if (is_transfer(args.what) || !inboxes_->push(made)) {
    end(made, pending_call::stage::complete);
    return;
  }
  made.reached = pending_call::stage::posted;
  // How many counts an until_quiet takes is a matter of timing.
  if (made.inbox == nullptr || made.host_announcement == nullptr)
    history_.record(made);
  if (made.is_observed()) [[unlikely]]
    for (const auto& watcher : job_.observers)
      guard([&] { watcher->on_begin(rank_, made); });
}

void pending_calls::check_finite(pending_call& made) {
  std::optional<non_finite> found = first_non_finite(made.made.args.in, *made.made.args.type);
  if (!found)
    return;
  made.standing = call_standing::faulted;
  verdicts_.fail({text_or_out_of_memory([&] {
    return fmt::format("element {} is {} in {}", found->index,
                       std::isnan(found->value) ? "NaN" : "infinite",
                       describe_with_site(record_of(made.made)));
  })});
}

pace pending_calls::advance(effort allowed) noexcept {
  pace result = pace::idle;
  guard([&] {
    result = std::max(advance_each(busy_queues_, allowed, *this),
                      advance_each(busy_matchers_, allowed, *this));
    if (inboxes_) [[unlikely]]
      result = std::max(result, inboxes_->advance(open_inbox_calls_ != 0 || is_serving_));
    if (gpu_calls_.is_busy()) [[unlikely]]
      result = advance_device_calls(std::max(result, gpu_calls_.advance(links_, allowed)));
  });
  return result;
}

pace pending_calls::advance_device_calls(pace result) {
  if (result == pace::idle)
    gpu_calls_.on_idle();
  for (; pending_call* ended = gpu_calls_.take_ended(); result = pace::moved) {
    if (ended->aborted_by)
      abort_call(*ended, ended->aborted_by);
    else
      end(*ended, pending_call::stage::complete);
  }
  for (; pending_call* next = is_frozen_ ? nullptr : gpu_calls_.release(); result = pace::moved)
    if (!guard([&] { post(*next); }))
      set_aside(*next);
  return result;
}

void pending_calls::cancel(pending_call& receive) {
  if (receive.reached == pending_call::stage::posted)
    matcher_for(receive.made.args.peer).note_cancel(receive);
  receive.transfer.wants_cancel = true;
}

void pending_calls::expect_retraction(int peer) {
  transfer_matcher& matcher = matcher_for(peer);
  busy_matchers_.reserve(matchers_.size());
  bool was_empty = matcher.empty();
  matcher.expect_retraction();
  if (was_empty && !matcher.empty())
    busy_matchers_.push_back(&matcher);
}

void pending_calls::thaw() {
  is_frozen_ = false;
  for (pending_call* each : held_)
    if (!guard([&] { post_in_turn(*each); }))
      set_aside(*each);
  held_.clear();
}

void pending_calls::complete_shrink(const shared_shrink& outcome) {
  for (pending_call* each : posted()) {
    if (each->queue->info()->id != outcome->shrink_communicator)
      continue;
    verdicts_.record(outcome);
    gpu_calls_.end_shrink(outcome->recovered.empty() ? nullptr : outcome->recovered.back());
    collective_queue* queue = each->queue;
    queue->complete_first(*this);
    if (queue->empty())
      std::erase(busy_queues_, queue);
  }
}

void pending_calls::abort(const std::vector<call_serial>& serials) {
  std::unordered_set<call_serial> wanted(serials.begin(), serials.end());
  for (pending_call* each : posted()) {
    if (wanted.contains(each->serial)) {
      withdraw(*each);
      abort_call(*each, verdicts_.breaker_of(each->queue->info()->id));
    }
  }
}

void pending_calls::abort_unshared(const std::shared_ptr<const verdict>& cause) {
  while (unposted_ != nullptr)
    abort_call(*std::exchange(unposted_, unposted_->next), cause);
  for (pending_call* each : posted()) {
    const call_args& args = each->made.args;
    if (awaits_handler(args.what) ||
        !(is_transfer(args.what) ? matcher_for(args.peer).shares_buffers()
                                 : each->queue->shares_buffers())) {
      withdraw(*each);
      abort_call(*each, cause);
    }
  }
}

void pending_calls::withdraw(pending_call& posted) {
  if (awaits_handler(posted.made.args.what)) {
    inboxes_->remove(posted);
  } else if (is_transfer(posted.made.args.what)) {
    transfer_matcher& matcher = matcher_for(posted.made.args.peer);
    matcher.remove(posted);
    if (matcher.empty())
      std::erase(busy_matchers_, &matcher);
  } else {
    posted.queue->remove(posted);
    if (posted.queue->empty())
      std::erase(busy_queues_, posted.queue);
  }
}

void pending_calls::abort_call(pending_call& made, const std::shared_ptr<const verdict>& cause) {
  made.aborted_by = cause;
  if (made.device != nullptr)
    gpu_calls_.on_aborted(made, cause);
  if (made.queue->info()->shrinks != 0)
    guard([&] { gpu_calls_.end_shrink(nullptr); });
  verdicts_.set_verdict(cause);
  end(made, pending_call::stage::aborted);
}

void pending_calls::end(pending_call& made, pending_call::stage how) {
  bool was_posted = std::exchange(made.reached, how) == pending_call::stage::posted;
  --open_calls_;
  open_inbox_calls_ -= made.inbox != nullptr ? 1 : 0;
  if (was_posted)
    for (const auto& watcher : job_.observers)
      guard([&] { watcher->on_end(rank_, made, clock::now()); });
}

void pending_calls::on_fault(pending_call& spoiled, const std::exception_ptr& thrown) {
  spoiled.standing = call_standing::faulted;
  auto write = [&] {
    return fmt::format("{}, in {}", message_of(thrown),
                       describe_with_site(record_of(spoiled.made)));
  };
  bool has_user_op = spoiled.made.args.op.user != nullptr;
  verdicts_.fail({.message = text_or_out_of_memory(write),
                  .cause = thrown,
                  .inputs_from = has_user_op ? spoiled.queue->info()->id : 0});
}

transfer_matcher& pending_calls::matcher_for(int peer) {
  return matchers_.try_emplace(peer, links_, job_, rank_, peer).first->second;
}

std::vector<pending_call*> pending_calls::posted() const {
  std::vector<pending_call*> calls;
  for (const collective_queue* queue : busy_queues_)
    for (pending_call* each = queue->first(); each != nullptr; each = each->next)
      calls.push_back(each);
  for (const transfer_matcher* matcher : busy_matchers_)
    matcher->for_each([&](pending_call& each) { calls.push_back(&each); });
  if (inboxes_)
    inboxes_->list(calls);
  return calls;
}

const pending_call* pending_calls::any_open_call() const noexcept {
  const pending_call* found = held_.empty() ? unposted_ : held_.front();
  for (const collective_queue* queue : busy_queues_)
    found = found != nullptr ? found : queue->first();
  for (const transfer_matcher* matcher : busy_matchers_)
    found = found != nullptr ? found : matcher->any_call();
  if (found == nullptr && inboxes_)
    found = inboxes_->any_call();
  return found != nullptr ? found : gpu_calls_.any_unlisted();
}

void pending_calls::describe(position& where, std::size_t history_length) const {
  where.last_serial = last_serial_;
  describe_history(where, history_length);
  for (const auto& [peer, matcher] : matchers_)
    where.transfers.push_back(matcher.counters());
  for (const pending_call* each : posted())
    where.calls.push_back(
        {each->serial, each->queue->info()->id, each->sequence, record_of(each->made),
         each->standing, each->partner,
         each->standing == call_standing::off_script ? each->queue->expected() : "",
         each->inbox != nullptr ? each->inbox->id() : 0});
}

void pending_calls::describe_history(position& where, std::size_t history_length) const {
  where.history = history_.latest(history_length);
  for (past_call& each : where.history) {
    auto found = std::ranges::find(where.memberships, each.communicator,
                                   [](const membership& one) { return one.info->id; });
    each.communicator_name = found != where.memberships.end() ? found->info->name : "(dropped)";
  }
}

} // namespace actors::detail
