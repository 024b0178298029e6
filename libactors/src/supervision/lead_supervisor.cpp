#include "supervision/lead_supervisor.hpp"

#include "protocol/dispute.hpp"
#include "protocol/report.hpp"
#include "protocol/report_stacks.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <ranges>

namespace actors::detail {

namespace {

/// How long an exception gets to leave its body, once the requests in its way have been ended.
constexpr seconds unwinding_time{1};

/// A request of a service is not surveyed sooner, unless a rank stalls.
constexpr seconds brief_request_time{0.1};

/// Up to this size all ranks give their history, whoever turns out to be the suspect.
constexpr int small_job = 64;

constexpr int most_prompt_freezes = 16;

/// How many running ranks are interrupted for the stacks of one report.
constexpr std::size_t most_interrupted = 8;

/// A process that gives a stack first reads its symbols, which takes time and memory. In a job of
/// more than these, one rank stands for each position.
constexpr int most_symbol_readers = 16;

bool is_provisional(const position& at) {
  return at.failed && at.failed->is_provisional && !at.affected_by;
}

} // namespace

lead_supervisor::lead_supervisor(const supervision_settings& job, const placement& where,
                                 supervisor_port& port, std::uint64_t author, outlets to)
    : settings_(job), where_(where), port_(port), to_(std::move(to)), size_(where.size()),
      timer_(job, port, size_), query_(size_, author), stragglers_(job, port, size_),
      needs_history_(size_) {}

template <class Order, class... Fields>
void lead_supervisor::ask(int rank, Fields... fields) {
  if (!positions_[rank].is_silent && query_.expect(rank))
    to_.send(where_.process_of(rank), Order{rank, query_.round(), std::move(fields)...});
}

void lead_supervisor::expect(std::uint64_t body, std::string_view request) {
  body_ = body;
  request_ = request;
  body_began_ = timer_.now();
  is_in_charge_ = true;
  has_surveyed_the_end_ = needs_last_survey_ = has_stall_ = false;
  if (!request.empty())
    timer_.begin_request();
  stragglers_.begin_body(!request.empty());
  for (int rank = 0; query_.has_losses() && rank < size_; ++rank)
    if (query_.is_lost(rank))
      stragglers_.on_lost(rank);
  wants_survey_ = query_.has_losses() || exclusion_;
  proceed();
}

void lead_supervisor::stand_down() {
  query_.begin_round();
  is_in_charge_ = needs_thaw_ = has_stall_ = false;
  freezes_in_vain_ = 0;
  adjourned_at_.reset();
  enter(stage::watching);
  port_.keep_ticking(false);
}

void lead_supervisor::start_over() {
  stand_down();
  has_had_rival_ = true;
  silent_processes_.clear();
  cancelled_.clear();
}

void lead_supervisor::set_silent(int process, bool is_silent) {
  wants_survey_ = true;
  if (is_silent)
    silent_processes_.insert(process);
  else
    silent_processes_.erase(process);
  bool was_awaited = false;
  for (int rank : where_.ranks_of(process)) {
    if (is_silent && query_.release(rank)) {
      positions_[rank] = silent_position();
      was_awaited = true;
    }
  }
  if (was_awaited)
    on_answered();
  proceed();
}

void lead_supervisor::note_trouble(int from, const payload_trouble& news) {
  if (news.how == payload_trouble::over)
    stalls_.erase({from, news.process});
  else if (news.how == payload_trouble::stalled)
    wants_survey_ = stalls_.try_emplace({from, news.process}, news.text).second || wants_survey_;
  proceed();
}

// It may be anywhere, so it counts as free, and as having inboxes that it cannot list.
position lead_supervisor::silent_position() const {
  return {.is_silent = true, .has_forgotten_inboxes = true, .request = request_};
}

void lead_supervisor::lose(const process_lost& notice) {
  std::vector<int> other_end =
      notice.other_end ? where_.ranks_of(*notice.other_end) : std::vector<int>{};
  bool was_awaited = false;
  for (int rank : where_.ranks_of(notice.process)) {
    was_awaited = query_.lose(rank, notice, other_end) || was_awaited;
    stragglers_.on_lost(rank);
  }
  wants_survey_ = true;
  first_loss_at_ = first_loss_at_.value_or(timer_.now());
  if (was_awaited)
    on_answered();
  proceed();
}

// The round under way is given up, since its answers may have been lost. The ruling on the
// cancellation then thaws any rank that is frozen.
void lead_supervisor::exclude(std::shared_ptr<const verdict> outcome) {
  cancelled_.clear();
  cancellation_ = exclusion_ = std::move(outcome);
  // The verdict on a process that others have given up is theirs to save.
  if (where_.spans_processes())
    verdicts_.record(exclusion_);
  else
    record(exclusion_);
  query_.begin_round();
  enter(stage::watching);
  wants_survey_ = true;
}

void lead_supervisor::on(position_reply reply) {
  if (!query_.accept(reply.rank, reply.round))
    return;
  position& at = reply.where;
  at.request = request_;
  at.has_begun = at.body >= body_;
  if (!at.has_begun && at.has_ended) {
    at.state = activity::running;
    at.has_ended = at.has_called = false;
    at.failed.reset();
  }
  if (stage_ == stage::surveying || stage_ == stage::freezing)
    positions_[reply.rank] = std::move(at);
  on_answered();
}

void lead_supervisor::on(ruling_applied reply) {
  if (query_.accept(reply.rank, reply.round))
    on_answered();
}

void lead_supervisor::on_answered() {
  if (!query_.is_complete() || stage_ == stage::awaiting_exceptions)
    return;
  if (stage_ == stage::surveying)
    after_survey();
  else if (stage_ == stage::freezing)
    after_freeze();
  else
    enter(stage::watching);
}

void lead_supervisor::on(survey_request request) {
  needs_thaw_ = needs_thaw_ || request.needs_thaw;
  wants_survey_ = true;
}

void lead_supervisor::on(body_ended news) {
  stragglers_.on_ended(news, timer_.now());
  wants_survey_ = wants_survey_ || news.needs_judgement;
  needs_last_survey_ = needs_last_survey_ || news.needs_judgement;
  port_.hurry();
  if (stage_ != stage::awaiting_exceptions || !is_provisional(positions_[news.rank]))
    return;
  if (news.thrown)
    positions_[news.rank].failed = std::move(news.thrown);
  if (--exceptions_awaited_ == 0)
    send_rulings();
}

void lead_supervisor::on(tick news) {
  seconds now = timer_.now();
  has_stall_ = has_stall_ || news.has_stall;
  bool is_worth_a_look = needs_ticks() || now - body_began_ >= brief_request_time;
  if (stage_ == stage::watching && is_worth_a_look && now >= next_routine_survey_)
    wants_survey_ = true;
  else if (stage_ == stage::awaiting_exceptions && now - stage_began_ >= unwinding_time)
    send_rulings();
  else if (stage_ == stage::freezing && query_.is_complete())
    begin_round(stage::freezing);
  if (!query_.is_complete() &&
      std::ranges::any_of(status_askers_, [&](const auto& each) { return can_answer(each); })) {
    snapshot partial = positions_;
    partial.resize(size_);
    answer_status_requests(wait_graph{partial});
  }
  if (is_in_charge_ && stragglers_.review(now, is_any_shrinking_, verdicts_))
    to_.conclude({body_, verdicts_.first_open(), true});
  warn_of_delay();
}

void lead_supervisor::on(cancel_job /*order*/) {
  if (!cancellation_)
    cancellation_ = verdict::cancellation();
  wants_survey_ = true;
}

void lead_supervisor::on(status_request request) {
  if (!is_in_charge_) {
    to_.send(request.process, status_reply{"  no body is running\n", request.with_stacks});
    return;
  }
  status_askers_.push_back(request);
  wants_survey_ = true;
}

bool lead_supervisor::can_answer(const status_request& request) {
  // A round that is stuck is all that there will be.
  if (!query_.is_complete())
    return timer_.now() - stage_began_ >= status_time(request.with_stacks);
  return request.with_stacks ? std::ranges::count(needs_stack_, stack_request::always) == size_
                             : !needs_stack_.empty();
}

void lead_supervisor::answer_status_requests(const wait_graph& graph) {
  for (const status_request& each : std::exchange(status_askers_, {})) {
    if (!can_answer(each)) {
      status_askers_.push_back(each);
      wants_survey_ = true;
    } else {
      to_.send(each.process, status_reply{status_text(graph, query_.owing()) +
                                              (each.with_stacks ? all_stacks_text(graph) : ""),
                                          each.with_stacks});
    }
  }
}

void lead_supervisor::proceed() {
  if (is_in_charge_ && stage_ == stage::watching) {
    // An adjourned judgement, or what a rank has left behind, is worth one more look when the last
    // rank ends. Then only time can help.
    bool have_all_ended = stragglers_.have_all_ended();
    if (std::exchange(wants_survey_, false) ||
        ((adjourned_at_ || needs_last_survey_) && have_all_ended && !has_surveyed_the_end_)) {
      has_surveyed_the_end_ = have_all_ended;
      begin_survey();
    } else if (have_all_ended && !adjourned_at_) {
      is_in_charge_ = false;
      to_.conclude({body_, verdicts_.first_open()});
    }
  }
  port_.keep_ticking(is_in_charge_ && (needs_ticks() || !request_.empty()));
}

bool lead_supervisor::needs_ticks() const {
  return has_stall_ || cancellation_ || adjourned_at_ || stragglers_.is_waiting() ||
         !status_askers_.empty() || stage_ == stage::awaiting_exceptions || needs_thaw_ ||
         freezes_in_vain_ > 0;
}

void lead_supervisor::enter(stage next) {
  stage_ = next;
  stage_began_ = timer_.now();
  has_warned_of_silence_ = false;
  if (next == stage::watching)
    positions_.clear();
}

void lead_supervisor::begin_survey() {
  has_stall_ = false;
  bool wants_stacks = std::ranges::any_of(status_askers_, &status_request::with_stacks);
  needs_stack_.assign(status_askers_.empty() ? 0 : size_,
                      wants_stacks ? stack_request::always : stack_request::sites_only);
  begin_round(stage::surveying);
}

void lead_supervisor::want_stacks_for(const verdict& outcome) {
  bool asks_all = where_.process_count() <= most_symbol_readers;
  needs_stack_.assign(size_, asks_all ? stack_request::if_waiting : stack_request::none);
  std::vector<int> examples;
  std::ranges::transform(outcome.cycle, std::back_inserter(examples), &cycle_step::rank);
  for (const dispute& where : outcome.disputes)
    for (const party& one : where.parties)
      examples.push_back(one.ranks.front());
  for (int rank : examples | std::views::take(most_symbol_readers))
    needs_stack_[rank] = stack_request::if_waiting;
  for (std::span<const int> ranks : {std::span{outcome.suspects}, std::span{outcome.absent}})
    for (int rank : ranks.first(std::min(ranks.size(), most_interrupted)))
      needs_stack_[rank] = stack_request::always;
}

void lead_supervisor::begin_round(stage next) {
  enter(next);
  positions_.resize(size_);
  needs_thaw_ = needs_thaw_ && next != stage::freezing;
  query_.begin_round();
  for (int rank = 0; rank < size_; ++rank) {
    bool is_silent = !query_.is_lost(rank) && silent_processes_.contains(where_.process_of(rank));
    positions_[rank] = is_silent ? silent_position() : position{};
    stack_request stack = needs_stack_.empty() ? stack_request::none : needs_stack_[rank];
    if (next == stage::surveying)
      ask<query_position>(rank, stack);
    else
      ask<freeze>(rank, static_cast<bool>(needs_history_[rank]), stack);
  }
}

void lead_supervisor::complete_positions() {
  if (query_.has_losses() || has_had_rival_) {
    verdicts_.adopt(positions_);
    query_.fill_in(positions_, verdicts_, exclusion_);
    stragglers_.on_verdict(verdicts_.first_open(), timer_.now());
  }
  narrow_shrinks(positions_);
  timer_.stamp(positions_);
}

// A split that was agreed before the cancellation still yields a communicator after it.
judgement lead_supervisor::judge_cancellation(const wait_graph& graph) const {
  judgement decided;
  for (const auto& [id, unagreed] : graph.unagreed_calls())
    if (!cancelled_.contains(id))
      decided.communicators.insert(id);
  if (!decided.communicators.empty())
    decided.outcome = cancellation_;
  return decided;
}

judgement lead_supervisor::judge_positions(const wait_graph& graph) {
  if (judgement decided = cancellation_ ? judge_cancellation(graph) : judgement{}; decided.outcome)
    return decided;
  seconds now = timer_.now();
  seconds since_loss = std::min(now - first_loss_at_.value_or(now), grace::loss);
  judgement decided =
      judge(graph, std::max(now - adjourned_at_.value_or(now), since_loss), settings_.timeout);
  if (decided.is_adjourned && !adjourned_at_) {
    adjourned_at_ = now;
    port_.hurry();
  } else if (!decided.is_adjourned && !decided.outcome) {
    adjourned_at_.reset();
    return verdicts_.settle_shrinks(graph);
  }
  return decided;
}

void lead_supervisor::after_survey() {
  complete_positions();
  wait_graph graph{positions_};
  answer_status_requests(graph);
  is_any_shrinking_ = std::ranges::any_of(graph.blocked_calls(), [&](const blocked_call& each) {
    return graph.is_shrink_communicator(each.communicator);
  });
  warn_of_stalls();
  judgement suspicion = judge_positions(graph);
  if (depends_on_silent_ranks(graph, suspicion))
    suspicion = {};
  if (suspicion.outcome || suspicion.shrunk || needs_thaw_) {
    needs_history_.assign(needs_history_.size(), suspicion.is_new && size_ <= small_job);
    if (suspicion.is_new)
      for (const rank_history& each : suspicion.outcome->histories)
        needs_history_[each.rank] = true;
    needs_stack_.clear();
    // The survivors' stacks say nothing about a loss, and would delay their recovery.
    if (suspicion.is_new && suspicion.outcome->kind != fault::lost)
      want_stacks_for(*suspicion.outcome);
    begin_round(stage::freezing);
    return;
  }
  if (std::optional<verdict> late = timer_.review(graph);
      late && !may_blame_silence(graph, *late)) {
    if (std::ranges::count(needs_stack_, stack_request::always) == 0) {
      want_stacks_for(*late);
      begin_round(stage::surveying);
      return;
    }
    timer_.warn(graph, std::move(*late));
  }
  seconds now = timer_.now();
  next_routine_survey_ =
      now + std::clamp(seconds{0.3}, now - stage_began_, 10 * (now - stage_began_));
  // A survey copies every call in flight, and must leave the ranks time to move them.
  for (const position& at : positions_)
    next_routine_survey_ += seconds{5e-6} * static_cast<double>(at.calls.size());
  enter(stage::watching);
}

void lead_supervisor::after_freeze() {
  complete_positions();
  if (!is_quiet(positions_)) {
    // What is on its way may be stuck there, so in time it leaves the next try to a tick.
    if (++freezes_in_vain_ < most_prompt_freezes)
      begin_round(stage::freezing);
    return;
  }
  freezes_in_vain_ = 0;
  wait_graph graph{positions_};
  decided_ = blame_exceptions(positions_, graph, judge_positions(graph));
  if (depends_on_silent_ranks(graph, decided_))
    decided_ = {};
  if (!decided_.outcome && !half_ruled_communicators(graph).empty()) {
    needs_thaw_ = true;
    next_routine_survey_ = timer_.now() + grace::loss;
    enter(stage::watching);
    return;
  }
  std::vector<ruling> rulings = rulings_for(graph, decided_);
  unsent_rulings_.assign(std::move_iterator{rulings.begin()}, std::move_iterator{rulings.end()});

  // A rank whose exception is held up by a call or a request is let go first, while the others
  // stay frozen, so that they are told what it threw.
  exceptions_awaited_ = 0;
  if (decided_.is_new && decided_.outcome->kind == fault::failed) {
    for (int rank : decided_.outcome->suspects) {
      if (is_provisional(positions_[rank])) {
        ++exceptions_awaited_;
        send_ruling(rank);
      }
    }
  }
  if (exceptions_awaited_ > 0)
    enter(stage::awaiting_exceptions);
  else
    send_rulings();
}

void lead_supervisor::send_ruling(int rank) {
  std::optional<ruling> decision = std::exchange(unsent_rulings_[rank], std::nullopt);
  if (!decision)
    return;
  decision->outcome = decided_.outcome;
  ask<apply_ruling>(rank, std::move(*decision));
}

void lead_supervisor::send_rulings() {
  if (stage_ == stage::awaiting_exceptions) {
    verdict amended = failure_verdict(positions_);
    amended.histories = decided_.outcome->histories;
    amended.stacks = decided_.outcome->stacks;
    amended.is_about_unwinding = decided_.outcome->is_about_unwinding;
    amendments_[decided_.outcome] = std::make_shared<verdict>(std::move(amended));
  }
  if (auto amended = amendments_.find(decided_.outcome); amended != amendments_.end())
    decided_.outcome = amended->second;
  if (decided_.outcome) {
    record(decided_.outcome);
    if (decided_.outcome == cancellation_)
      cancelled_.merge(decided_.communicators);
    adjourned_at_.reset();
    first_loss_at_.reset();
    // Other ranks may be stuck behind these, or in trouble of their own.
    wants_survey_ = true;
  } else if (decided_.shrunk) {
    verdicts_.record(decided_.shrunk);
    warn_of_dropouts();
    wants_survey_ = true;
  }
  stragglers_.on_verdict(verdicts_.first_open(), timer_.now());
  for (int rank = 0; rank < size_; ++rank)
    send_ruling(rank);
  enter(query_.is_complete() ? stage::watching : stage::ruling);
}

void lead_supervisor::record(const std::shared_ptr<const verdict>& outcome) {
  bool is_first = !verdicts_.first_open();
  verdicts_.record(outcome);
  if (is_first && verdicts_.first_open() == outcome && !outcome->is_cancellation())
    port_.save_report(*outcome);
}

// A rank that throws after a verdict is not blamed again. If the job then recovers, nothing else
// would tell of its exception.
void lead_supervisor::warn_of_dropouts() {
  for (int rank = 0; rank < size_; ++rank) {
    const position& at = positions_[rank];
    if (at.has_ended && at.failed && at.affected_by &&
        at.failed->message != report_text(*at.affected_by) &&
        !at.affected_by->is_directly_suspect(rank) && dropouts_.insert(rank).second)
      port_.warn(fmt::format("the job goes on without rank {}, which threw: {}", rank,
                             printable(at.failed->message)));
  }
}

void lead_supervisor::warn_of_stalls() {
  for (auto& [ends, text] : stalls_) {
    if (text.empty())
      continue;
    for (int process : {ends.first, ends.second})
      for (int rank : where_.ranks_of(process))
        if (const std::vector<posted_call>& calls = positions_[rank].calls; !calls.empty())
          text += fmt::format("\n  rank {} is in {}", rank, describe_with_site(calls.front().call));
    port_.warn(std::exchange(text, {}));
  }
}

// The supervisor judges only when every rank that it has asked has answered. One that does not must
// not leave the job silent.
void lead_supervisor::warn_of_delay() {
  seconds waited = timer_.now() - stage_began_;
  if (!query_.is_complete() && waited >= std::max(settings_.warn_after, seconds{1}) &&
      !std::exchange(has_warned_of_silence_, true))
    port_.warn(fmt::format("no answer from {} for {}; is a user_op stuck there, or its process "
                           "suspended?",
                           rank_list(ranks_where(query_.owing(), true)), duration_text(waited)));
}

} // namespace actors::detail
