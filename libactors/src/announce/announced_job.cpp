#include "announce/announced_job.hpp"

#include "announce/crash_delay.hpp"
#include "announce/exit_action.hpp"
#include "job/job.hpp"
#include "protocol/report.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace actors::detail {

namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds shortest_keeper_pause = 500us;
constexpr std::chrono::nanoseconds longest_keeper_pause = 20ms;
constexpr std::chrono::nanoseconds look_period = 100ms;

/// How long a rank waits for a verdict that may explain its error; and for one that is on its way.
constexpr auto settling_time = 1s;
constexpr auto verdict_time = 5s;

/// Enough for a ruling to be passed on to other processes.
constexpr auto relay_time = 50ms;

/// A launcher names the process that ends first, so the innocent wait. One that has failed by
/// itself has more to do before it ends.
constexpr auto innocent_time = 150ms;
constexpr auto innocent_time_after_failure = 800ms;

bool is_given_up(const verdict& outcome, int rank) {
  return outcome.kind == fault::lost &&
         std::ranges::any_of(outcome.disputes.front().parties, [&](const party& one) {
           return one.where == stance::lost && std::ranges::count(one.ranks, rank) != 0;
         });
}

} // namespace

std::unique_ptr<announced_job> announced_job::start(announced_settings chosen,
                                                    const actors_hooks& hooks) {
  [[maybe_unused]] static const int counts_forks =
      pthread_atfork(nullptr, nullptr, [] { ++forks; });
  auto made = std::make_unique<announced_job>();
  try {
    or_cannot_start([&] { made->set_up(std::move(chosen), hooks); });
  } catch (...) {
    // The job's actors refer to it, and cannot be stopped while the other processes go on.
    if (made->driver_)
      std::ignore = made.release();
    throw;
  }
  return made;
}

void announced_job::set_up(announced_settings chosen, const actors_hooks& hooks) {
  launcher_ = chosen.launch ? chosen.launch->launcher : nullptr;
  chosen.on_verdict = [this](const verdict& outcome) { print(outcome); };
  chosen.log = [this, log = chosen.log](log_level level, std::string_view message) {
    if (fate_ == fate::checking)
      log(level, message);
  };
  thread_watch threads;
  threads.start_own_threads([&] {
    driver_ = start_job(chosen);
    rank_number_ = driver_->driven().rank_at(0);
    driver_->driven().assign(body_, {}, {std::bind_front(&announced_job::on_outcome, this)});
    wait_while(has_begun_body_, 0, std::chrono::milliseconds{verdict_time}.count());
  });
  engine& owner = driver_->driven().engine_of(0);
  size_ = owner.job().where.size();
  rank_ =
      std::make_unique<announced_rank>(owner, hooks, chosen.waits_for_agreement, std::move(threads),
                                       std::bind_front(&announced_job::on_outcome, this));
  keeper_ = std::thread{[this] { keep(); }};
  if (chosen.signal_handlers)
    crash_delay_ = delay_crashes([this] { await_agreement(); });
  if (chosen.watches_exit)
    exit_action_ = act_on_exit([this](int status) {
      if (status == 0)
        finish();
      else
        fail(fmt::format("it called exit({})", status));
    });
}

announced_job::~announced_job() {
  exit_action_.reset();
  if (keeper_.joinable())
    keeper_.join();
}

void announced_job::stand_in::operator()(rank_context& /*self*/) const {
  job->has_begun_body_ = 1;
  futex_wake_one(job->has_begun_body_);
  job->body_ended_.get();
}

void announced_job::hold_if_doomed() const {
  while (fate_ == fate::doomed && !is_forked())
    std::this_thread::sleep_for(relay_time);
}

bool announced_job::is_checking() const {
  hold_if_doomed();
  return fate_ == fate::checking || fate_ == fate::concluded;
}

bool announced_job::is_doomed_by_failure() const {
  return fate_ == fate::doomed && verdict_->kind == fault::failed;
}

// A verdict on a rank's own failure explains no error here, and must not hide one.
void announced_job::settle() {
  await_agreement();
  if (!is_doomed_by_failure())
    hold_if_doomed();
}

void announced_job::fail(std::string_view message) {
  settle();
  if (is_forked() || fate_ == fate::released)
    return;
  // After its body's end the rank cannot fail any more. The others will find it lost.
  bool is_heard = end_body(std::make_exception_ptr(error{std::string{message}}));
  if (is_doomed_by_failure())
    fate_ = fate::released;
  let_go(is_heard ? verdict_time : 0s);
}

void announced_job::abandon() {
  settle();
  if (is_forked())
    return;
  if (fate_ == fate::checking)
    driver_->driven().cancel();
  let_go(verdict_time);
}

void announced_job::depart() {
  if (is_forked() || !is_checking())
    return;
  rank_->depart();
  wake_keeper();
}

bool announced_job::finish() {
  depart();
  if (is_forked())
    return false;
  std::unique_lock lock{mutex_};
  fate_changed_.wait(lock, [this] { return fate_ != fate::checking; });
  lock.unlock();
  return is_checking();
}

// A signal handler calls this too, so the keeper does the work.
void announced_job::await_agreement() {
  if (is_forked())
    return;
  std::uint32_t asked = wake_keeper();
  for (clock::time_point began = clock::now();; std::this_thread::sleep_for(1ms)) {
    bool is_doomed = fate_ == fate::doomed && !is_doomed_by_failure();
    if (clock::now() - began > (is_doomed || rank_->is_frozen() ? verdict_time : settling_time))
      return;
    if (!is_doomed &&
        (fate_ != fate::checking || static_cast<std::int32_t>(agreed_at_ - asked) >= 0))
      return;
  }
}

// The process is about to end, and must first have passed the ruling on.
void announced_job::let_go(std::chrono::milliseconds patience) {
  std::unique_lock lock{mutex_};
  if (!fate_changed_.wait_for(lock, patience, [this] { return fate_ != fate::checking; }))
    set_fate(fate::released);
  lock.unlock();
  hold_if_doomed();
  rank_->stop();
  std::this_thread::sleep_for(relay_time);
}

std::uint32_t announced_job::wake_keeper() {
  std::uint32_t number = ++wakeups_;
  futex_wake_one(wakeups_);
  return number;
}

bool announced_job::end_body(const std::exception_ptr& thrown) {
  std::scoped_lock lock{mutex_};
  if (std::exchange(has_ended_body_, true))
    return false;
  has_failed_ = thrown != nullptr;
  if (thrown)
    body_end_.set_exception(thrown);
  else
    body_end_.set_value();
  return true;
}

void announced_job::on_outcome(const std::shared_ptr<const verdict>& outcome) {
  std::scoped_lock lock{mutex_};
  if (fate_ != fate::checking)
    return;
  verdict_ = outcome;
  if (!outcome)
    set_fate(fate::concluded);
  else if (outcome->is_cancellation() || (has_failed_ && outcome->kind == fault::failed))
    set_fate(fate::released);
  else
    set_fate(fate::doomed);
}

void announced_job::set_fate(fate next) {
  fate_ = next;
  fate_changed_.notify_all();
  wake_keeper();
}

void announced_job::print(const verdict& outcome) {
  if (std::scoped_lock lock{mutex_}; fate_ == fate::released && verdict_)
    return;
  if (launcher_)
    post_report(*launcher_, report_text(outcome));
  else
    std::fputs(("actors: " + report_text(outcome) + "\n").c_str(), stderr);
}

void announced_job::keep() {
  job_context& job = driver_->driven().engine_of(0).job();
  std::chrono::nanoseconds pause = longest_keeper_pause;
  clock::time_point next_look = clock::now();
  for (std::uint32_t seen = 0; fate_ == fate::checking; futex_wait_for(wakeups_, seen, pause)) {
    std::uint32_t asked = wakeups_;
    if (fate_ != fate::checking)
      break;
    bool is_woken = std::exchange(seen, asked) != asked;
    pause = is_woken ? shortest_keeper_pause : std::min(2 * pause, longest_keeper_pause);
    job.failure->guard(rank_number_, "its announcements", [&] {
      announced_rank::standing now = rank_->exchange();
      if (now.are_calls_agreed)
        agreed_at_ = asked;
      else if (is_woken)
        job.tell_supervisor(survey_request{});
      if (now.is_done)
        end_body(nullptr);
      if (clock::now() >= next_look) {
        rank_->look();
        next_look = clock::now() + look_period;
      }
    });
  }
  if (fate_ == fate::doomed)
    job.failure->guard(rank_number_, "the end of its process", [this] { prepare_to_end(); });
  if (fate_ == fate::doomed)
    _exit(EXIT_FAILURE);
}

void announced_job::prepare_to_end() {
  // The others' report does not reach a process that they have given up.
  if (is_given_up(*verdict_, rank_number_))
    print(*verdict_);
  rank_->hooks().flush();
  std::this_thread::sleep_for(relay_time);
  if (!verdict_->is_directly_suspect(rank_number_))
    std::this_thread::sleep_for(verdict_->kind == fault::failed ? innocent_time_after_failure
                                                                : innocent_time);
}

} // namespace actors::detail
