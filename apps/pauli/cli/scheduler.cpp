#include "cli/scheduler.hpp"

#include "cli/operator_file.hpp"
#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <unistd.h>

namespace pauli {

namespace {

constexpr double seconds_between_meetings = 0.1;

/// The terms beyond which a run is handed to all ranks. That is sooner if some have nothing to do.
std::int64_t most_terms_alone(bool is_gpu, bool are_all_busy) {
  return std::int64_t{1} << ((is_gpu ? 19 : 15) + (are_all_busy ? 3 : 0));
}

/// A paused run is outside the budget. So one that has overshot by more than this starts again.
constexpr std::int64_t most_overshoot = 8;

term_visitor appending_to(std::vector<std::uint64_t>& words) {
  return [&words](packed_terms terms) { words.insert(words.end(), terms.begin(), terms.end()); };
}

term_reader reader_of(live_run& run) {
  return [&run](const term_visitor& visit) { run.work().read_terms(visit); };
}

} // namespace

scheduler::scheduler(const job_context& context, job_record& reached)
    : job_{context}, reached_{reached},
      bar_{STDERR_FILENO, static_cast<std::size_t>(context.asked.setup.gates())},
      is_large_(context.asked.runs()), holders_(context.asked.runs()) {
  for (run_record& run : reached_.runs)
    if (!run.is_finished())
      run = {};
  if (job_.ranks.size() > 1 && job_.asked.observables.size() > 1)
    alone_ = job_.ranks.split(job_.ranks.rank(), 0, "alone");
}

void scheduler::finish_runs(const std::string& restart_path) {
  // A loss may have come while an operator was being saved.
  redo_missing_operators();
  if (!restart_path.empty())
    restore(restart_path);
  bool has_new_result = false;
  for (std::size_t rung_index = 0; rung_index < job_.asked.rungs(); ++rung_index) {
    for (std::vector<std::size_t> left; !(left = unfinished_runs(rung_index)).empty();) {
      if (has_new_result)
        offer_checkpoint(pause_point::after_result);
      auto large =
          std::ranges::find_if(left, [&](std::size_t run) { return !alone_ || is_large_[run]; });
      if (large != left.end())
        run_together(*large, [&](propagation& work) { hand_over(*large, work); });
      else
        work_alone(left);
      update_time();
      has_new_result = unfinished_runs(rung_index).size() < left.size();
      if (!has_new_result)
        offer_checkpoint(pause_point::after_stage);
    }
  }
  update_time();
  offer_checkpoint(pause_point::at_end);
}

void scheduler::restore(const std::string& path) {
  std::unique_ptr<saved_job> saved;
  std::optional<std::size_t> shared;
  auto take_over = [&] {
    reached_.seconds = std::max(reached_.seconds, saved->record().seconds);
    for (std::size_t run = 0, dealt = 0; run < reached_.runs.size(); ++run) {
      if (reached_.runs[run].is_finished())
        continue;
      reached_.runs[run] = saved->record().runs[run];
      if (reached_.runs[run].status == run_status::on_all_ranks)
        shared = run;
      if (reached_.runs[run].status != run_status::on_one_rank)
        continue;
      holders_[run] = static_cast<int>(dealt++ % job_.ranks.size());
      if (holders_[run] == job_.ranks.rank())
        saved->read_terms(run, 0, 1, appending_to(paused_[run]));
    }
  };
  {
    actors::phase reading = job_.self.long_phase(app::time_to_save);
    saved = job_.checkpoints.open(job_.ranks, path, [this](const std::string& text) { say(text); });
    app::require_success(job_.ranks, take_over, "reading the paused runs");
  }
  redo_missing_operators();
  if (shared)
    run_together(*shared, [&](propagation& work) {
      actors::phase reading = job_.self.long_phase(app::time_to_save);
      saved->read_terms(*shared, job_.ranks.rank(), job_.ranks.size(),
                        [&](packed_terms terms) { work.add_terms(terms); });
      saved.reset();
    });
}

// The terms of a finished run are gone, also from a checkpoint.
void scheduler::redo_missing_operators() {
  std::vector<std::size_t> missing;
  for (std::size_t run = 0; run < reached_.runs.size() && job_.ranks.rank() == 0; ++run) {
    const std::string* path = operator_path(run);
    if (reached_.runs[run].is_finished() && path != nullptr &&
        !holds_operator(*path, job_.checkpoints.identity(), run))
      missing.push_back(run);
  }
  for (std::size_t run : job_.ranks.broadcast_value(missing, 0, "missing operators"))
    reached_.runs[run] = {};
}

std::vector<std::size_t> scheduler::unfinished_runs(std::size_t rung_index) const {
  std::vector<std::size_t> runs(job_.asked.observables.size());
  std::iota(runs.begin(), runs.end(), job_.asked.run_of(rung_index, 0));
  std::erase_if(runs, [&](std::size_t run) { return reached_.runs[run].is_finished(); });
  return runs;
}

void scheduler::run_together(std::size_t run,
                             const std::function<void(propagation&)>& add_saved_terms) {
  run_record& record = reached_.runs[run];
  std::optional<live_run> shared;
  try {
    pause_own_run();
    shared.emplace(job_.ranks, job_.asked, run, job_.stores, record);
    add_saved_terms(shared->work());
    while (!shared->work().is_done()) {
      advance(*shared);
      if (!shared->work().is_done())
        offer_checkpoint(pause_point::after_stage, &*shared);
    }
    record = shared->finish();
    save_operator(*shared, record);
  } catch (...) {
    update_time();
    std::optional<std::string> shortage = memory_shortage();
    if (!shortage)
      throw;
    throw budget_error{
        fmt::format("{}. {} got through {}; {}", *shortage,
                    job_.asked.runs() > 1 ? job_.asked.short_name_of(run) : "The run",
                    describe_position(job_.asked.setup,
                                      shared ? shared->work().gates_done() : record.gates_done,
                                      shared ? shared->work().terms() : record.state.so_far.terms),
                    job_.checkpoints.describe_latest())};
  }
}

// In equal parts, since the terms may have filled the share of the rank that had them.
void scheduler::hand_over(std::size_t run, propagation& work) {
  if (reached_.runs[run].status != run_status::on_one_rank)
    return;
  std::vector<std::vector<std::uint64_t>> parts(job_.ranks.size());
  if (auto held = paused_.extract(run)) {
    std::size_t words = packed_words(job_.asked.setup.step.qubits);
    auto start_of = [&](std::size_t part) {
      return held.mapped().data() + held.mapped().size() / words * part / parts.size() * words;
    };
    for (std::size_t part = 0; part < parts.size(); ++part)
      parts[part].assign(start_of(part), start_of(part + 1));
  }
  work.add_terms(job_.ranks.scatter_value(std::move(parts), holders_[run], "paused terms"));
}

void scheduler::pause_own_run() {
  if (std::unique_ptr<live_run> own = std::move(own_run_))
    own->work().read_terms(appending_to(paused_[own->index()]));
}

void scheduler::work_alone(const std::vector<std::size_t>& unfinished) {
  std::int64_t most_terms =
      most_terms_alone(job_.stores.is_gpu(), std::ssize(unfinished) >= job_.ranks.size());
  std::vector<run_news> news;
  {
    // One stage, or the saving of an operator, can take far longer than the time between meetings.
    actors::phase working = job_.self.long_phase();
    stopwatch since_meeting;
    for (std::size_t run : own_share(unfinished)) {
      news.push_back(advance_alone(run, most_terms, since_meeting));
      if (!news.back().record.is_finished() || since_meeting.seconds() >= seconds_between_meetings)
        break;
    }
  }
  meet(news);
}

// A rank first goes on with what it has. The waiting runs are dealt in turn, to idle ranks first.
std::vector<std::size_t> scheduler::own_share(const std::vector<std::size_t>& unfinished) const {
  std::vector<std::size_t> share;
  if (own_run_)
    share.push_back(own_run_->index());
  std::vector<std::size_t> waiting;
  std::vector<bool> is_busy(job_.ranks.size());
  for (std::size_t run : unfinished) {
    if (paused_.contains(run))
      share.push_back(run);
    if (reached_.runs[run].is_under_way())
      is_busy[holders_[run]] = true;
    else
      waiting.push_back(run);
  }
  std::vector<int> order(is_busy.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](int rank) { return !is_busy[rank]; });
  for (std::size_t index = 0; index < waiting.size(); ++index)
    if (order[index % order.size()] == job_.ranks.rank())
      share.push_back(waiting[index]);
  return share;
}

scheduler::run_news scheduler::advance_alone(std::size_t run, std::int64_t most_terms,
                                             const stopwatch& since_meeting) {
  run_news news{run, {}, true, {}};
  try {
    if (!own_run_) {
      own_run_ =
          std::make_unique<live_run>(alone_, job_.asked, run, job_.stores, reached_.runs[run]);
      if (auto held = paused_.extract(run))
        own_run_->work().add_terms(held.mapped());
    }
    propagation& work = own_run_->work();
    for (bool goes_on = true; goes_on && !work.is_done();) {
      advance(*own_run_);
      goes_on = work.terms() <= most_terms && since_meeting.seconds() < seconds_between_meetings;
    }
    if (work.is_done()) {
      news.record = own_run_->finish();
      save_operator(*own_run_, news.record);
    } else if (work.terms() <= most_overshoot * most_terms) {
      return {run, own_run_->record(run_status::on_one_rank), work.terms() > most_terms, {}};
    }
  } catch (const app::job_error& error) {
    news.failure = error.what();
  } catch (...) {
    if (!memory_shortage())
      throw;
    news.record = {};
    paused_.erase(run);
  }
  own_run_.reset();
  return news;
}

void scheduler::meet(const std::vector<run_news>& own) {
  std::vector<std::vector<run_news>> all = job_.ranks.all_gather_value(own, "news of the runs");
  std::string failure;
  for (int rank = 0; rank < job_.ranks.size(); ++rank) {
    for (run_news& news : all[rank]) {
      reached_.runs[news.run] = std::move(news.record);
      is_large_[news.run] = news.is_large;
      holders_[news.run] = rank;
      if (failure.empty())
        failure = news.failure;
    }
  }
  if (!failure.empty())
    throw app::job_error{failure};
}

void scheduler::advance(live_run& run) {
  if (job_.checkpoints.is_on()) {
    // A checkpoint can follow only a whole stage, so `actors run` must wait for that too.
    actors::phase finishing = job_.self.long_phase(app::time_to_save);
    run.advance();
  } else {
    run.advance();
  }
  if (job_.ranks.rank() == 0)
    bar_.show(static_cast<std::size_t>(run.work().gates_done()), run.work().terms(),
              job_.asked.runs() > 1 ? job_.asked.short_name_of(run.index()) : "");
}

const std::string* scheduler::operator_path(std::size_t run) const {
  const std::vector<std::string>& paths = job_.chosen.operator_paths;
  bool is_last_rung = job_.asked.rung_index(run) + 1 == job_.asked.rungs();
  return is_last_rung && !paths.empty() ? &paths[job_.asked.observable_index(run)] : nullptr;
}

void scheduler::save_operator(live_run& run, const run_record& record) {
  const std::string* path = operator_path(run.index());
  if (path == nullptr)
    return;
  actors::phase writing = job_.self.long_phase();
  std::string remark = fmt::format(
      "{} after {}, at cutoff {}, with dropped weight {}",
      short_name(job_.asked.observable_of(run.index())), app::counted(record.gates_done, "gate"),
      job_.asked.rules_of(run.index()).cutoff, record.state.so_far.dropped.squares);
  operator_size size = write_operator(run.ranks(), *path, run.work(), job_.checkpoints.identity(),
                                      run.index(), remark);
  if (!size.is_readable() && run.ranks().rank() == 0) {
    bar_.erase();
    job_.program.say(fmt::format("warning: {} has {} in {}, more than --observable can read", *path,
                                 app::counted(static_cast<std::int64_t>(size.terms), "term"),
                                 app::format_size(size.bytes)));
  }
}

void scheduler::offer_checkpoint(pause_point point, live_run* shared) {
  auto take = [&] {
    update_time();
    job_snapshot now{reached_, {}};
    if (shared != nullptr) {
      reached_.runs[shared->index()] = shared->record(run_status::on_all_ranks);
      now.own_terms[shared->index()] = reader_of(*shared);
    }
    if (own_run_)
      now.own_terms[own_run_->index()] = reader_of(*own_run_);
    for (const auto& [run, terms] : paused_)
      now.own_terms[run] = [&held = terms](const term_visitor& visit) { visit(held); };
    return now;
  };
  job_.checkpoints.offer(job_.self, job_.ranks, point, take,
                         [this](const std::string& text) { say(text); });
}

void scheduler::update_time() {
  reached_.seconds += std::exchange(since_update_, {}).seconds();
}

void scheduler::say(const std::string& message) {
  if (job_.ranks.rank() != 0)
    return;
  bar_.erase();
  job_.program.say(message);
}

} // namespace pauli
