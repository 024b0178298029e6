#include "runtime/supervisor.hpp"

#include "protocol/report.hpp"
#include "protocol/text.hpp"
#include "runtime/output_file.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// How long an exception gets to leave its body, once the requests in its way have been ended.
constexpr seconds last_words_time{1};

/// How long after a verdict the ranks that hold up the job's end are named.
constexpr seconds straggler_time{5};

/// Up to this size all ranks give their history, whoever turns out to be the suspect.
constexpr int small_job = 64;

std::vector<int> ranks_where(const std::vector<bool>& flags, bool wanted) {
  std::vector<int> ranks;
  for (std::size_t rank = 0; rank < flags.size(); ++rank)
    if (flags[rank] == wanted)
      ranks.push_back(static_cast<int>(rank));
  return ranks;
}

bool is_provisional(const position& at) {
  return at.failed && at.failed->is_provisional && !at.affected_by;
}

bool is_group_error(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const group_error&) {
    return true;
  } catch (...) {
    return false;
  }
}

} // namespace

supervisor::supervisor(const settings& job, order_sender send, watchdog& ticker)
    : settings_(job), send_(std::move(send)), watchdog_(ticker), timer_(job),
      owes_answer_(job.ranks), has_ended_(job.ranks), is_witness_(job.ranks) {}

void supervisor::expect(end_handler on_end) {
  on_end_ = std::move(on_end);
  has_ended_.assign(has_ended_.size(), false);
  ended_ = 0;
}

void supervisor::handle(news item) {
  std::visit([this](auto& each) { take(std::move(each)); }, item);
  if (stage_ == stage::watching)
    proceed();
  watchdog_.set_always_ticking(on_end_ &&
                               (cancellation_ || adjourned_at_ || straggler_warning_at_ ||
                                stage_ == stage::hearing_last_words));
}

void supervisor::take(answer item) {
  if (stage_ == stage::surveying || stage_ == stage::freezing)
    positions_[item.rank] = std::move(item.where);
  owes_answer_[item.rank] = false;
  if (--answers_owed_ > 0 || stage_ == stage::hearing_last_words)
    return;
  if (stage_ == stage::surveying)
    after_survey();
  else if (stage_ == stage::freezing)
    after_freeze();
  else
    enter(stage::watching);
}

void supervisor::take(alarm /*item*/) {
  wants_survey_ = true;
}

void supervisor::take(farewell item) {
  has_ended_[item.rank] = true;
  ++ended_;
  wants_survey_ = wants_survey_ || item.needs_judgement;
  watchdog_.hurry();
  if (stage_ != stage::hearing_last_words || !is_provisional(positions_[item.rank]))
    return;
  if (item.thrown && !is_group_error(item.thrown->cause))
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
  warn_of_delay();
}

void supervisor::take(cancellation /*item*/) {
  if (!cancellation_)
    cancellation_ = verdict::cancellation();
  wants_survey_ = true;
}

void supervisor::proceed() {
  if (!on_end_)
    wants_survey_ = false;
  else if (std::exchange(wants_survey_, false) || (adjourned_at_ && ended_ == settings_.ranks))
    ask(order::survey);
  else if (ended_ == settings_.ranks)
    std::exchange(on_end_, nullptr)(first_verdict_);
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
  positions_.resize(settings_.ranks);
  owes_answer_.assign(owes_answer_.size(), true);
  answers_owed_ = settings_.ranks;
  for (int rank = 0; rank < settings_.ranks; ++rank)
    send_(rank, {.what = what, .with_history = what == order::freeze && is_witness_[rank]});
}

// A split that was agreed before the cancellation still yields a communicator after it.
judgement supervisor::judge_cancellation(const wait_graph& graph) const {
  judgement decided;
  for (const auto& [id, edge] : graph.frontiers())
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
  }
  return decided;
}

void supervisor::after_survey() {
  timer_.stamp(positions_);
  wait_graph graph{positions_};
  judgement suspicion = judge_positions(graph);
  if (suspicion.outcome) {
    is_witness_.assign(is_witness_.size(), settings_.ranks <= small_job);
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
  if (!is_quiet(positions_)) {
    ask(order::freeze);
    return;
  }
  timer_.stamp(positions_);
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
  owes_answer_[rank] = true;
  ++answers_owed_;
  send_(rank, {.what = order::rule, .decision = std::move(*decision)});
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
  }
  for (int rank = 0; rank < settings_.ranks; ++rank)
    send_ruling(rank);
  enter(answers_owed_ > 0 ? stage::ruling : stage::watching);
}

void supervisor::record(const std::shared_ptr<const verdict>& outcome) {
  if (first_verdict_)
    return;
  first_verdict_ = outcome;
  if (outcome->is_cancellation())
    return;
  straggler_warning_at_ = timer_.now() + straggler_time;
  if (settings_.report.empty())
    return;
  try {
    output_file file{settings_.report, "report"};
    file.write(report_json(*outcome));
    file.close();
  } catch (const error& failure) {
    settings_.log(log_level::warning, failure.what());
  }
}

// `run` throws the verdict only when every body has ended, and the supervisor judges only when
// every rank has answered. A rank that does neither must not leave the job silent.
void supervisor::warn_of_delay() {
  seconds now = timer_.now();
  if (straggler_warning_at_ && now >= *straggler_warning_at_ && ended_ > 0 &&
      ended_ < settings_.ranks) {
    straggler_warning_at_.reset();
    settings_.log(log_level::warning,
                  fmt::format("the job has the verdict {} on {}, but cannot end before {} of {}",
                              to_string(first_verdict_->kind), rank_list(first_verdict_->suspects),
                              ended_ + 1 == settings_.ranks ? "the body" : "the bodies",
                              rank_list(ranks_where(has_ended_, false))));
  }
  if (answers_owed_ > 0 && now - stage_began_ >= std::max(settings_.warn_after, seconds{1}) &&
      !std::exchange(has_warned_of_silence_, true))
    settings_.log(log_level::warning,
                  fmt::format("no answer from {} for {}; is a user_op stuck there?",
                              rank_list(ranks_where(owes_answer_, true)),
                              duration_text(now - stage_began_)));
}

} // namespace actors::detail
