#include "collectives/call_book.hpp"

#include "actors/call_info.hpp"
#include "collectives/link_channel.hpp"
#include "reduce/finite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace actors::detail {

namespace {

constexpr std::size_t most_held_rosters = 64;

/// The channel of a meeting. Its call is for the supervisor to see and to complete.
class meeting_channel final : public channel {
public:
  explicit meeting_channel(std::function<void()> on_call) : on_call_(std::move(on_call)) {}

  void begin(const call& /*made*/) override { on_call_(); }
  step_result advance(effort /*allowed*/) override { return step_result::blocked; }

private:
  std::function<void()> on_call_;
};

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

call_book::call_book(int rank, job_context& job, std::unique_ptr<transport> wires)
    : rank_(rank), job_(job), transport_(std::move(wires)), history_(job.history_length),
      lane_(rank, job) {
  busy_queues_.reserve(2);
  busy_matchers_.reserve(2);
  held_.reserve(2);
}

void call_book::join(collective_queue& queue) {
  const std::shared_ptr<const roster>& group = queue.group();
  if (group->shrinks != 0)
    queue.connect(std::make_unique<meeting_channel>([this] {
      lane_.begin_regrouping();
      job_.tell_supervisor(alarm{});
    }));
  else if (std::unique_ptr<channel> opened = transport_->open_channel(group, queue.rank()))
    queue.connect(std::move(opened));
  else
    queue.connect(std::make_unique<link_channel>(*transport_, group,
                                                 link_layout{group->ranks, queue.rank(), job_.where,
                                                             transport_->piece_bytes(),
                                                             job_.keeps_rank_order},
                                                 transport_->open_board(group, queue.rank())));
  queues_.insert(&queue);
}

void call_book::leave(collective_queue& queue) {
  queues_.erase(&queue);
  // A channel may hold what only the holder of the engine may touch.
  queue.connect(nullptr);
  if (job_.where.count_own(queue.group()->ranks) < queue.group()->ranks.size()) {
    held_rosters_.push_back(queue.group());
    if (held_rosters_.size() > most_held_rosters)
      held_rosters_.pop_front();
  }
  if (tombstones_.size() >= tombstones_to_sweep_at_) {
    std::erase_if(tombstones_, [](const tombstone& each) { return each.group.expired(); });
    tombstones_to_sweep_at_ = 2 * tombstones_.size() + 16;
  }
  membership last = queue.standing();
  last.dropped = true;
  // Steps that are owed are still to be judged when all members have gone.
  if (last.owed.empty())
    last.group.reset();
  tombstones_.push_back({queue.group(), std::move(last)});
}

void call_book::admit(pending_call& made) {
  made.serial = ++last_serial_;
  ++open_calls_;
  if (is_frozen_)
    held_.push_back(&made);
  else
    post_in_turn(made);
}

void call_book::post_in_turn(pending_call& made) {
  if ((made.device == nullptr && !lane_.is_busy()) || lane_.enter(made))
    post(made);
}

// The announcement goes first, so that the bookkeeping runs while it travels.
void call_book::post(pending_call& made) {
  if (!broken_.empty()) {
    if (auto found = broken_.find(made.queue->group()->id); found != broken_.end()) {
      doom(made, found->second);
      return;
    }
  }
  if (!job_.observers.empty())
    made.posted_at = clock::now();
  const call_args& args = made.made.args;
  if (!is_transfer(args.what)) {
    if (job_.checks_finite && is_reduction(args.what) && made.device == nullptr)
      check_finite(made);
    if (made.queue->empty())
      busy_queues_.push_back(made.queue);
    made.queue->push(made, *this);
  } else if (args.peer != no_rank) {
    transfer_matcher& matcher = matcher_for(args.peer);
    if (matcher.empty())
      busy_matchers_.push_back(&matcher);
    matcher.push(made);
  } else {
    end(made, pending_call::stage::complete);
    return;
  }
  made.reached = pending_call::stage::posted;
  history_.record(made);
}

void call_book::check_finite(pending_call& made) {
  std::optional<non_finite> found = first_non_finite(made.made.args.in, *made.made.args.type);
  if (!found)
    return;
  made.standing = call_standing::faulted;
  fail({fmt::format("element {} is {} in {}", found->index,
                    std::isnan(found->value) ? "NaN" : "infinite",
                    describe_with_site(record_of(made.made)))});
}

pace call_book::advance(effort allowed) {
  pace result = std::max(advance_each(busy_queues_, allowed, *this),
                         advance_each(busy_matchers_, allowed, *this));
  if (lane_.is_busy()) [[unlikely]]
    return advance_lane(result);
  return result;
}

pace call_book::advance_lane(pace result) {
  if (result == pace::idle)
    lane_.send_ahead();
  for (; pending_call* ended = lane_.take_ended(); result = pace::moved) {
    if (ended->doomed_by)
      doom(*ended, ended->doomed_by);
    else
      end(*ended, pending_call::stage::complete);
  }
  for (; pending_call* next = is_frozen_ ? nullptr : lane_.release(); result = pace::moved)
    post(*next);
  return result;
}

// A rank that loses its GPU work to a peer's verdict is affected by it, and not to blame again.
void call_book::accept(device_news arrived) {
  if (auto* from_peer = std::get_if<device_letter>(&arrived)) {
    const auto* aborting = std::get_if<device_letter::aborting>(&from_peer->content);
    if (aborting != nullptr && is_cured(regroupings_, verdict::in(aborting->verdict)))
      return;
    bool was_stopped = lane_.stopped_by() != nullptr;
    lane_.deliver(std::move(*from_peer));
    if (!was_stopped)
      suffer(lane_.stopped_by());
  } else if (!lane_.stopped_by()) {
    fail(std::get<failure>(std::move(arrived)));
  }
}

void call_book::apply(const ruling& decision) {
  if (decision.outcome && std::ranges::count(verdicts_, decision.outcome) == 0)
    verdicts_.push_back(decision.outcome);
  if (decision.regrouped)
    regroup(*decision.regrouped);
  for (communicator_id id : decision.broken)
    broken_.try_emplace(id, decision.outcome);
  if (decision.is_affected)
    suffer(decision.outcome);
  if ((decision.is_affected || !decision.broken.empty()) &&
      !is_cured(regroupings_, decision.outcome))
    lane_.abort(decision.outcome);

  std::unordered_set<call_serial> doomed(decision.doomed.begin(), decision.doomed.end());
  for (pending_call* each : posted_calls()) {
    if (!doomed.contains(each->serial))
      continue;
    if (is_transfer(each->made.args.what))
      matcher_for(each->made.args.peer).remove(*each);
    else
      each->queue->remove(*each);
    doom(*each, broken_.at(each->queue->group()->id));
  }
  std::erase_if(busy_queues_, [](const auto* each) { return each->empty(); });
  std::erase_if(busy_matchers_, [](const auto* each) { return each->empty(); });

  is_frozen_ = false;
  for (pending_call* each : held_)
    post_in_turn(*each);
  held_.clear();
}

void call_book::doom(pending_call& made, const std::shared_ptr<const verdict>& cause) {
  made.doomed_by = cause;
  if (made.device != nullptr)
    lane_.on_doomed(made, cause);
  if (made.queue->group()->shrinks != 0)
    lane_.end_regrouping(nullptr);
  suffer(cause);
  end(made, pending_call::stage::doomed);
}

// A rank that has recovered is to blame again for what it does, also with a broken communicator.
void call_book::suffer(const std::shared_ptr<const verdict>& cause) {
  if (!affected_by_ && !is_cured(regroupings_, cause))
    affected_by_ = cause;
}

void call_book::regroup(const regrouping& outcome) {
  for (pending_call* each : posted_calls()) {
    if (each->queue->group()->id != outcome.meeting)
      continue;
    regroupings_.push_back(outcome);
    affected_by_.reset();
    lane_.end_regrouping(outcome.cured.empty() ? nullptr : outcome.cured.back());
    each->queue->complete_first(*this);
  }
}

const regrouping& call_book::regrouping_at(communicator_id meeting) const {
  return *std::ranges::find(regroupings_, meeting, &regrouping::meeting);
}

void call_book::end(pending_call& made, pending_call::stage how) {
  bool was_posted = std::exchange(made.reached, how) == pending_call::stage::posted;
  --open_calls_;
  if (was_posted)
    for (const auto& watcher : job_.observers)
      watcher->on_end(rank_, made, clock::now());
}

void call_book::fail(failure why) {
  if (!failure_)
    failure_ = std::move(why);
  job_.tell_supervisor(alarm{});
}

void call_book::on_fault(pending_call& spoiled, const std::exception_ptr& thrown) {
  spoiled.standing = call_standing::faulted;
  fail({fmt::format("{}, in {}", message_of(thrown), describe_with_site(record_of(spoiled.made))),
        thrown});
}

transfer_matcher& call_book::matcher_for(int peer) {
  return matchers_.try_emplace(peer, *transport_, peer).first->second;
}

std::vector<pending_call*> call_book::posted_calls() const {
  std::vector<pending_call*> calls;
  for (const collective_queue* queue : busy_queues_)
    for (pending_call* each = queue->first(); each != nullptr; each = each->next)
      calls.push_back(each);
  for (const transfer_matcher* matcher : busy_matchers_)
    matcher->for_each([&](pending_call& each) { calls.push_back(&each); });
  return calls;
}

const pending_call* call_book::any_open_call() const {
  std::vector<pending_call*> calls = held_.empty() ? posted_calls() : held_;
  return calls.empty() ? lane_.any_unlisted() : calls.front();
}

bool call_book::owes_steps() const {
  return std::ranges::any_of(queues_, [](auto* each) { return !each->standing().owed.empty(); }) ||
         std::ranges::any_of(tombstones_, [](const auto& each) { return !each.last.owed.empty(); });
}

position call_book::describe(std::size_t history_length) const {
  position where{.last_serial = last_serial_,
                 .failed = failure_,
                 .affected_by = affected_by_,
                 .history = history_.latest(history_length),
                 .verdicts = verdicts_,
                 .regroupings = regroupings_};
  for (const collective_queue* queue : queues_)
    where.memberships.push_back(queue->standing());
  for (const tombstone& each : tombstones_) {
    if (std::shared_ptr<const roster> group = each.group.lock()) {
      where.memberships.push_back(each.last);
      where.memberships.back().group = std::move(group);
    }
  }
  for (membership& each : where.memberships)
    each.is_broken = broken_.contains(each.group->id);
  for (const auto& [peer, matcher] : matchers_)
    where.links.push_back(matcher.counters());
  for (const pending_call* each : posted_calls())
    where.calls.push_back(
        {each->serial, each->queue->group()->id, each->sequence, record_of(each->made),
         each->standing, each->partner,
         each->standing == call_standing::off_script ? each->queue->expected() : ""});
  for (past_call& each : where.history) {
    auto found = std::ranges::find(where.memberships, each.communicator,
                                   [](const membership& one) { return one.group->id; });
    each.communicator_name = found != where.memberships.end() ? found->group->name : "(dropped)";
  }
  return where;
}

std::string message_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    return error.what();
  } catch (const char* text) {
    return text;
  } catch (const std::string& text) {
    return text;
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

} // namespace actors::detail
