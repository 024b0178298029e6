#include "collectives/pending_calls.hpp"

#include "actors/call_info.hpp"
#include "collectives/link_channel.hpp"
#include "reduce/finite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace actors::detail {

namespace {

constexpr std::size_t most_held_infos = 64;

/// The channel of a shrink communicator. Its call is for the supervisor to see and to complete.
class shrink_channel final : public channel {
public:
  explicit shrink_channel(std::function<void()> on_call) : on_call_(std::move(on_call)) {}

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

pending_calls::pending_calls(int rank, job_context& job, std::unique_ptr<transport> wires)
    : rank_(rank), job_(job), transport_(std::move(wires)), history_(job.history_length),
      lane_(rank, job) {
  busy_queues_.reserve(2);
  busy_matchers_.reserve(2);
  held_.reserve(2);
}

void pending_calls::join(collective_queue& queue) {
  const std::shared_ptr<const communicator_info>& info = queue.info();
  if (info->shrinks != 0)
    queue.connect(std::make_unique<shrink_channel>([this] {
      lane_.begin_shrink();
      job_.tell_supervisor(survey_request{});
    }));
  else if (std::unique_ptr<channel> opened = transport_->open_channel(info, queue.rank()))
    queue.connect(std::move(opened));
  else
    queue.connect(std::make_unique<link_channel>(*transport_, info,
                                                 link_layout{info->ranks, queue.rank(), job_.where,
                                                             transport_->piece_bytes(),
                                                             job_.keeps_rank_order},
                                                 transport_->open_board(info, queue.rank())));
  queues_.insert(&queue);
}

void pending_calls::leave(collective_queue& queue) {
  queues_.erase(&queue);
  // A channel may hold what only the holder of the engine may touch.
  queue.connect(nullptr);
  if (job_.where.count_own(queue.info()->ranks) < queue.info()->ranks.size()) {
    held_infos_.push_back(queue.info());
    if (held_infos_.size() > most_held_infos)
      held_infos_.pop_front();
  }
  if (tombstones_.size() >= tombstones_to_sweep_at_) {
    std::erase_if(tombstones_, [](const tombstone& each) { return each.info.expired(); });
    tombstones_to_sweep_at_ = 2 * tombstones_.size() + 16;
  }
  membership last = queue.standing();
  last.dropped = true;
  // Steps that are owed are still to be judged when all members have gone.
  if (last.owed.empty())
    last.info.reset();
  tombstones_.push_back({queue.info(), std::move(last)});
}

void pending_calls::admit(pending_call& made) {
  made.serial = ++last_serial_;
  ++open_calls_;
  if (is_frozen_)
    held_.push_back(&made);
  else
    post_in_turn(made);
}

void pending_calls::post_in_turn(pending_call& made) {
  if ((made.device == nullptr && !lane_.is_busy()) || lane_.enter(made))
    post(made);
}

// The announcement goes first, so that the bookkeeping runs while it travels.
void pending_calls::post(pending_call& made) {
  if (!broken_.empty()) {
    if (auto found = broken_.find(made.queue->info()->id); found != broken_.end()) {
      abort_call(made, found->second);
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

void pending_calls::check_finite(pending_call& made) {
  std::optional<non_finite> found = first_non_finite(made.made.args.in, *made.made.args.type);
  if (!found)
    return;
  made.standing = call_standing::faulted;
  fail({fmt::format("element {} is {} in {}", found->index,
                    std::isnan(found->value) ? "NaN" : "infinite",
                    describe_with_site(record_of(made.made)))});
}

pace pending_calls::advance(effort allowed) {
  pace result = std::max(advance_each(busy_queues_, allowed, *this),
                         advance_each(busy_matchers_, allowed, *this));
  if (lane_.is_busy()) [[unlikely]]
    return advance_lane(result);
  return result;
}

pace pending_calls::advance_lane(pace result) {
  if (result == pace::idle)
    lane_.send_ahead();
  for (; pending_call* ended = lane_.take_ended(); result = pace::moved) {
    if (ended->aborted_by)
      abort_call(*ended, ended->aborted_by);
    else
      end(*ended, pending_call::stage::complete);
  }
  for (; pending_call* next = is_frozen_ ? nullptr : lane_.release(); result = pace::moved)
    post(*next);
  return result;
}

// A rank that loses its GPU work to a peer's verdict is affected by it, and not to blame again.
void pending_calls::accept(device_news arrived) {
  if (auto* from_peer = std::get_if<gpu_message>(&arrived)) {
    const auto* aborting = std::get_if<gpu_message::aborting>(&from_peer->content);
    if (aborting != nullptr && is_recovered(shrink_results_, verdict::in(aborting->verdict)))
      return;
    bool was_stopped = lane_.stopped_by() != nullptr;
    lane_.deliver(std::move(*from_peer));
    if (!was_stopped)
      set_verdict(lane_.stopped_by());
  } else if (!lane_.stopped_by()) {
    fail(std::get<failure>(std::move(arrived)));
  }
}

void pending_calls::apply(const ruling& decision) {
  if (decision.outcome && std::ranges::count(verdicts_, decision.outcome) == 0)
    verdicts_.push_back(decision.outcome);
  if (decision.shrunk)
    complete_shrink(*decision.shrunk);
  for (communicator_id id : decision.broken)
    broken_.try_emplace(id, decision.outcome);
  if (decision.is_affected)
    set_verdict(decision.outcome);
  if ((decision.is_affected || !decision.broken.empty()) &&
      !is_recovered(shrink_results_, decision.outcome))
    lane_.abort(decision.outcome);

  std::unordered_set<call_serial> aborted(decision.aborted.begin(), decision.aborted.end());
  for (pending_call* each : posted_calls()) {
    if (!aborted.contains(each->serial))
      continue;
    if (is_transfer(each->made.args.what))
      matcher_for(each->made.args.peer).remove(*each);
    else
      each->queue->remove(*each);
    abort_call(*each, broken_.at(each->queue->info()->id));
  }
  std::erase_if(busy_queues_, [](const auto* each) { return each->empty(); });
  std::erase_if(busy_matchers_, [](const auto* each) { return each->empty(); });

  is_frozen_ = false;
  for (pending_call* each : held_)
    post_in_turn(*each);
  held_.clear();
}

void pending_calls::abort_call(pending_call& made, const std::shared_ptr<const verdict>& cause) {
  made.aborted_by = cause;
  if (made.device != nullptr)
    lane_.on_aborted(made, cause);
  if (made.queue->info()->shrinks != 0)
    lane_.end_shrink(nullptr);
  set_verdict(cause);
  end(made, pending_call::stage::aborted);
}

// A rank that has recovered is to blame again for what it does, also with a broken communicator.
void pending_calls::set_verdict(const std::shared_ptr<const verdict>& cause) {
  if (!affected_by_ && !is_recovered(shrink_results_, cause))
    affected_by_ = cause;
}

void pending_calls::complete_shrink(const shrink_result& outcome) {
  for (pending_call* each : posted_calls()) {
    if (each->queue->info()->id != outcome.shrink_communicator)
      continue;
    shrink_results_.push_back(outcome);
    affected_by_.reset();
    lane_.end_shrink(outcome.recovered.empty() ? nullptr : outcome.recovered.back());
    each->queue->complete_first(*this);
  }
}

const shrink_result& pending_calls::shrink_result_of(communicator_id shrink_communicator) const {
  return *std::ranges::find(shrink_results_, shrink_communicator,
                            &shrink_result::shrink_communicator);
}

void pending_calls::end(pending_call& made, pending_call::stage how) {
  bool was_posted = std::exchange(made.reached, how) == pending_call::stage::posted;
  --open_calls_;
  if (was_posted)
    for (const auto& watcher : job_.observers)
      watcher->on_end(rank_, made, clock::now());
}

void pending_calls::fail(failure why) {
  if (!failure_)
    failure_ = std::move(why);
  job_.tell_supervisor(survey_request{});
}

void pending_calls::on_fault(pending_call& spoiled, const std::exception_ptr& thrown) {
  spoiled.standing = call_standing::faulted;
  fail({fmt::format("{}, in {}", message_of(thrown), describe_with_site(record_of(spoiled.made))),
        thrown});
}

transfer_matcher& pending_calls::matcher_for(int peer) {
  return matchers_.try_emplace(peer, *transport_, peer).first->second;
}

std::vector<pending_call*> pending_calls::posted_calls() const {
  std::vector<pending_call*> calls;
  for (const collective_queue* queue : busy_queues_)
    for (pending_call* each = queue->first(); each != nullptr; each = each->next)
      calls.push_back(each);
  for (const transfer_matcher* matcher : busy_matchers_)
    matcher->for_each([&](pending_call& each) { calls.push_back(&each); });
  return calls;
}

const pending_call* pending_calls::any_open_call() const {
  std::vector<pending_call*> calls = held_.empty() ? posted_calls() : held_;
  return calls.empty() ? lane_.any_unlisted() : calls.front();
}

bool pending_calls::owes_steps() const {
  return std::ranges::any_of(queues_, [](auto* each) { return !each->standing().owed.empty(); }) ||
         std::ranges::any_of(tombstones_, [](const auto& each) { return !each.last.owed.empty(); });
}

position pending_calls::describe(std::size_t history_length) const {
  position where{.last_serial = last_serial_,
                 .failed = failure_,
                 .affected_by = affected_by_,
                 .history = history_.latest(history_length),
                 .verdicts = verdicts_,
                 .shrink_results = shrink_results_};
  for (const collective_queue* queue : queues_)
    where.memberships.push_back(queue->standing());
  for (const tombstone& each : tombstones_) {
    if (std::shared_ptr<const communicator_info> info = each.info.lock()) {
      where.memberships.push_back(each.last);
      where.memberships.back().info = std::move(info);
    }
  }
  for (membership& each : where.memberships)
    each.is_broken = broken_.contains(each.info->id);
  for (const auto& [peer, matcher] : matchers_)
    where.links.push_back(matcher.counters());
  for (const pending_call* each : posted_calls())
    where.calls.push_back(
        {each->serial, each->queue->info()->id, each->sequence, record_of(each->made),
         each->standing, each->partner,
         each->standing == call_standing::off_script ? each->queue->expected() : ""});
  for (past_call& each : where.history) {
    auto found = std::ranges::find(where.memberships, each.communicator,
                                   [](const membership& one) { return one.info->id; });
    each.communicator_name = found != where.memberships.end() ? found->info->name : "(dropped)";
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
