#include "supervision/lead_supervisor.hpp"

#include "diagnostics/output_file.hpp"
#include "protocol/dispute.hpp"
#include "protocol/report.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// How long an exception gets to leave its body, once the requests in its way have been ended.
constexpr seconds last_words_time{1};

/// How long `actors status` waits for ranks that do not answer.
constexpr seconds inquiry_time{1};

/// Up to this size all ranks give their history, whoever turns out to be the suspect.
constexpr int small_job = 64;

bool is_provisional(const position& at) {
  return at.failed && at.failed->is_provisional && !at.affected_by;
}

} // namespace

supervisor::supervisor(const settings& job, const placement& where, outlets out, watchdog& ticker)
    : settings_(job), out_(std::move(out)), watchdog_(ticker), size_(where.size()),
      timer_(job, size_), query_(size_, where.self(), out_.send), stragglers_(job, size_),
      is_witness_(size_) {}

void supervisor::expect(std::uint64_t body) {
  body_ = body;
  is_in_charge_ = true;
  stragglers_.begin_body();
  for (int rank = 0; query_.has_losses() && rank < size_; ++rank)
    if (query_.is_lost(rank))
      stragglers_.on_lost(rank);
  wants_survey_ = query_.has_losses();
  proceed();
}

void supervisor::stand_down() {
  bool may_have_frozen = stage_ == stage::freezing || stage_ == stage::hearing_last_words;
  for (int rank = 0; may_have_frozen && rank < size_; ++rank)
    query_.ask(rank, {.what = order::rule});
  query_.begin_round();
  is_in_charge_ = false;
  adjourned_at_.reset();
  enter(stage::watching);
}

void supervisor::handle(news item) {
  std::visit([this](auto& each) { take(std::move(each)); }, item);
  proceed();
}

void supervisor::lose(const std::vector<int>& ranks, const std::string& reason, bool is_proven) {
  bool was_awaited = false;
  for (int rank : ranks) {
    was_awaited = query_.lose(rank, reason, is_proven) || was_awaited;
    stragglers_.on_lost(rank);
  }
  wants_survey_ = true;
  if (was_awaited)
    on_answered();
  proceed();
}

void supervisor::exclude(std::shared_ptr<const verdict> outcome) {
  cancelled_.clear();
  cancellation_ = exclusion_ = std::move(outcome);
  verdicts_.record(exclusion_);
}

void supervisor::take(answer item) {
  if (!query_.accept(item))
    return;
  // Its process has yet to be given the body that others are in.
  if (position& at = item.where; at.has_ended && at.body < body_) {
    at.state = activity::running;
    at.has_ended = false;
    at.failed.reset();
  }
  if (stage_ == stage::surveying || stage_ == stage::freezing)
    positions_[item.rank] = std::move(item.where);
  on_answered();
}

void supervisor::on_answered() {
  if (!query_.is_complete() || stage_ == stage::hearing_last_words)
    return;
  if (stage_ == stage::surveying)
    after_survey();
  else if (stage_ == stage::freezing)
    after_freeze();
  else
    enter(stage::watching);
}

void supervisor::take(survey_request /*item*/) {
  wants_survey_ = true;
}

void supervisor::take(body_ended item) {
  stragglers_.on_farewell(item, timer_.now());
  wants_survey_ = wants_survey_ || item.needs_judgement;
  watchdog_.hurry();
  if (stage_ != stage::hearing_last_words || !is_provisional(positions_[item.rank]))
    return;
  if (item.thrown)
    positions_[item.rank].failed = std::move(item.thrown);
  if (--last_words_owed_ == 0)
    send_rulings();
}

void supervisor::take(tick /*item*/) {
  seconds now = timer_.now();
  if (stage_ == stage::watching && now >= next_routine_survey_)
    wants_survey_ = true;
  else if (stage_ == stage::hearing_last_words && now - stage_began_ >= last_words_time)
    send_rulings();
  if (!inquirers_.empty() && !query_.is_complete() && now - stage_began_ >= inquiry_time) {
    snapshot partial = positions_;
    partial.resize(size_);
    answer_inquiries(wait_graph{partial});
  }
  if (is_in_charge_ && stragglers_.review(now, is_any_shrinking_, verdicts_))
    out_.dismiss(verdicts_.first_open());
  warn_of_delay();
}

void supervisor::take(cancellation /*item*/) {
  if (!cancellation_)
    cancellation_ = verdict::cancellation();
  wants_survey_ = true;
}

void supervisor::take(inquiry item) {
  if (!is_in_charge_) {
    out_.reply(item.process, "  no body is running\n");
    return;
  }
  inquirers_.push_back(item.process);
  wants_survey_ = true;
}

void supervisor::answer_inquiries(const wait_graph& graph) {
  for (int process : std::exchange(inquirers_, {}))
    out_.reply(process, status_text(graph, query_.owing()));
}

void supervisor::proceed() {
  if (is_in_charge_ && stage_ == stage::watching) {
    if (std::exchange(wants_survey_, false) || (adjourned_at_ && stragglers_.have_all_ended())) {
      ask(order::survey);
    } else if (stragglers_.have_all_ended()) {
      is_in_charge_ = false;
      out_.conclude(verdicts_.first_open());
    }
  }
  watchdog_.set_always_ticking(is_in_charge_ &&
                               (cancellation_ || adjourned_at_ || stragglers_.is_waiting() ||
                                !inquirers_.empty() || stage_ == stage::hearing_last_words));
}

void supervisor::enter(stage next) {
  stage_ = next;
  stage_began_ = timer_.now();
  has_warned_of_silence_ = false;
  if (next == stage::watching)
    positions_.clear();
}

void supervisor::ask(order::kind what) {
  enter(what == order::survey ? stage::surveying : stage::freezing);
  positions_.resize(size_);
  query_.begin_round();
  for (int rank = 0; rank < size_; ++rank)
    query_.ask(rank, {.what = what, .with_history = what == order::freeze && is_witness_[rank]});
}

void supervisor::complete_positions() {
  // With no loss there has been no other supervisor.
  if (query_.has_losses()) {
    verdicts_.adopt(positions_);
    query_.fill_in(positions_, verdicts_, exclusion_);
    stragglers_.on_verdict(verdicts_.first_open(), timer_.now());
  }
  narrow_shrinks(positions_);
  timer_.stamp(positions_);
}

// A split that was agreed before the cancellation still yields a communicator after it.
judgement supervisor::judge_cancellation(const wait_graph& graph) const {
  judgement decided;
  for (const auto& [id, unagreed] : graph.unagreed_calls())
    if (!cancelled_.contains(id))
      decided.communicators.insert(id);
  if (!decided.communicators.empty())
    decided.outcome = cancellation_;
  return decided;
}

judgement supervisor::judge_positions(const wait_graph& graph) {
  if (judgement decided = cancellation_ ? judge_cancellation(graph) : judgement{}; decided.outcome)
    return decided;
  seconds now = timer_.now();
  judgement decided = judge(graph, now - adjourned_at_.value_or(now), settings_.timeout);
  if (decided.is_adjourned && !adjourned_at_) {
    adjourned_at_ = now;
    watchdog_.hurry();
  } else if (!decided.is_adjourned && !decided.outcome) {
    adjourned_at_.reset();
    return verdicts_.settle_shrinks(graph);
  }
  return decided;
}

void supervisor::after_survey() {
  complete_positions();
  wait_graph graph{positions_};
  answer_inquiries(graph);
  is_any_shrinking_ = std::ranges::any_of(graph.blocked_calls(), [&](const blocked_call& each) {
    return graph.is_shrink_communicator(each.communicator);
  });
  judgement suspicion = judge_positions(graph);
  if (suspicion.outcome || suspicion.shrunk) {
    is_witness_.assign(is_witness_.size(), suspicion.is_new && size_ <= small_job);
    if (suspicion.is_new)
      for (const rank_history& each : suspicion.outcome->histories)
        is_witness_[each.rank] = true;
    ask(order::freeze);
    return;
  }
  timer_.review(graph);
  seconds now = timer_.now();
  next_routine_survey_ = now + std::min(10 * (now - stage_began_), seconds{0.3});
  enter(stage::watching);
}

void supervisor::after_freeze() {
  complete_positions();
  if (!is_quiet(positions_)) {
    ask(order::freeze);
    return;
  }
  wait_graph graph{positions_};
  decided_ = judge_positions(graph);
  std::vector<ruling> rulings = rulings_for(graph, decided_);
  unsent_rulings_.assign(std::move_iterator{rulings.begin()}, std::move_iterator{rulings.end()});

  // A rank whose exception is held up by an unfinished request is let go first, while the others
  // stay frozen, so that they are told what it threw.
  last_words_owed_ = 0;
  if (decided_.is_new && decided_.outcome->kind == fault::failed) {
    for (int rank : decided_.outcome->suspects) {
      if (is_provisional(positions_[rank])) {
        ++last_words_owed_;
        send_ruling(rank);
      }
    }
  }
  if (last_words_owed_ > 0)
    enter(stage::hearing_last_words);
  else
    send_rulings();
}

void supervisor::send_ruling(int rank) {
  std::optional<ruling> decision = std::exchange(unsent_rulings_[rank], std::nullopt);
  if (!decision)
    return;
  decision->outcome = decided_.outcome;
  query_.ask(rank, {.what = order::rule, .decision = std::move(*decision)});
}

void supervisor::send_rulings() {
  if (stage_ == stage::hearing_last_words) {
    verdict amended = failure_verdict(positions_);
    amended.histories = decided_.outcome->histories;
    amendments_[decided_.outcome] = std::make_shared<verdict>(std::move(amended));
  }
  if (auto amended = amendments_.find(decided_.outcome); amended != amendments_.end())
    decided_.outcome = amended->second;
  if (decided_.outcome) {
    record(decided_.outcome);
    if (decided_.outcome == cancellation_)
      cancelled_.merge(decided_.communicators);
    adjourned_at_.reset();
    // Other ranks may be stuck behind these, or in trouble of their own.
    wants_survey_ = true;
  } else if (decided_.shrunk) {
    verdicts_.record(*decided_.shrunk);
    warn_of_dropouts();
    wants_survey_ = true;
  }
  stragglers_.on_verdict(verdicts_.first_open(), timer_.now());
  for (int rank = 0; rank < size_; ++rank)
    send_ruling(rank);
  enter(query_.is_complete() ? stage::watching : stage::ruling);
}

void supervisor::record(const std::shared_ptr<const verdict>& outcome) {
  bool is_first = !verdicts_.first_open();
  verdicts_.record(outcome);
  if (!is_first || verdicts_.first_open() != outcome || outcome->is_cancellation() ||
      settings_.report.empty())
    return;
  try {
    output_file file{settings_.report, "report"};
    file.write(report_json(*outcome));
    file.close();
  } catch (const error& failure) {
    settings_.log(log_level::warning, failure.what());
  }
}

// A rank that throws after a verdict is not blamed again. If the job then recovers, nothing else
// would tell of its exception.
void supervisor::warn_of_dropouts() {
  for (int rank = 0; rank < size_; ++rank) {
    const position& at = positions_[rank];
    if (at.has_ended && at.failed && at.affected_by &&
        at.failed->message != report_text(*at.affected_by) &&
        !std::ranges::binary_search(at.affected_by->suspects, rank) &&
        dropouts_.insert(rank).second)
      settings_.log(log_level::warning,
                    fmt::format("the job goes on without rank {}, which threw: {}", rank,
                                printable(at.failed->message)));
  }
}

// The supervisor judges only when every rank has answered. One that does not must not leave the job
// silent.
void supervisor::warn_of_delay() {
  seconds waited = timer_.now() - stage_began_;
  if (!query_.is_complete() && waited >= std::max(settings_.warn_after, seconds{1}) &&
      !std::exchange(has_warned_of_silence_, true))
    settings_.log(log_level::warning,
                  fmt::format("no answer from {} for {}; is a user_op stuck there, or its process "
                              "suspended?",
                              rank_list(ranks_where(query_.owing(), true)), duration_text(waited)));
}

} // namespace actors::detail
