// `actors run`: when to end a job's processes, and what to say of it.

#include "children.hpp"
#include "commands.hpp"
#include "relay.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <ranges>
#include <set>
#include <sstream>
#include <utility>

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace command {

namespace {

using namespace std::chrono_literals;

using clock = std::chrono::steady_clock;

/// How long processes get to end by themselves once the job has failed, and then after SIGTERM.
constexpr clock::duration failure_time = 5s;
constexpr clock::duration straggler_time = 1s;
constexpr clock::duration terminate_time = 1s;
constexpr clock::duration flush_time = 1s;
constexpr int glance_milliseconds = 100;

void say(const std::string& text) {
  write_all(STDERR_FILENO, "actors: " + text + "\n");
}

std::string ending_text(int process, int status) {
  return "process " + std::to_string(process) +
         (WIFSIGNALED(status) ? " was killed by signal " + std::to_string(WTERMSIG(status)) + " (" +
                                    strsignal(WTERMSIG(status)) + ")"
                              : " exited with status " + std::to_string(WEXITSTATUS(status)));
}

class local_job {
public:
  local_job(const launch_request& asked, const sigset_t& original_mask, int signals)
      : count_(asked.processes), grace_(std::chrono::duration_cast<clock::duration>(
                                     std::chrono::duration<double>{asked.grace})),
        signals_(signals), processes_(count_, original_mask),
        shared_state_(processes_.shared_state()) {
    for (int process = 0; process < count_; ++process) {
      std::string prefix = asked.prefixes_output ? "[" + std::to_string(process) + "] " : "";
      relay* out =
          asked.prefixes_output ? &relays_.emplace_back(STDOUT_FILENO, prefix, nullptr) : nullptr;
      relay& err = relays_.emplace_back(STDERR_FILENO, prefix,
                                        [this](std::string_view line) { return is_copy(line); });
      processes_.start(asked.words, out != nullptr ? out->child_end() : STDOUT_FILENO,
                       err.child_end());
      for (relay& each : relays_)
        each.let_go();
    }
  }

  int see_through() {
    while (std::ssize(ended_) < count_) {
      wait_for_news();
      print_report();
      while (std::optional<int> process = processes_.reap())
        ended_.push_back(*process);
      end_stragglers();
      send_due_signal();
    }
    // A grandchild could go on writing for ever.
    constexpr int most_blocks = 64;
    for (relay& each : relays_) {
      for (int block = 0; block < most_blocks && each.pump(); ++block) {
      }
      each.flush();
    }
    if (interrupted_by_ && shared_state_.stage == launcher_state::report_stage::held)
      shared_state_.stage = launcher_state::report_stage::written;
    print_report();
    int status = conclude();
    auto broken = std::ranges::find_if(relays_, &relay::failure);
    if (broken == relays_.end())
      return status;
    say(std::string{"cannot pass on the job's output: "} + std::strerror(broken->failure()));
    return status != 0 ? status : 1;
  }

private:
  void wait_for_news() {
    std::vector<pollfd> watched{{signals_, POLLIN, 0}};
    for (const relay& each : relays_)
      watched.push_back({each.source(), POLLIN, 0});
    int longest_wait = due_signal_ ? 1 : glance_milliseconds;
    bool is_quiet = poll(watched.data(), watched.size(), longest_wait) == 0 && !due_signal_;
    for (std::size_t at = 0; at < relays_.size(); ++at) {
      if (is_quiet)
        relays_[at].flush();
      else if (watched[at + 1].revents != 0)
        relays_[at].pump();
    }
    for (signalfd_siginfo got{}; read(signals_, &got, sizeof got) == sizeof got;) {
      auto signal = static_cast<int>(got.ssi_signo);
      if (signal == SIGCHLD || signal == SIGPIPE || signal == SIGXFSZ)
        continue;
      if (signal == SIGUSR1 || signal == SIGUSR2) {
        processes_.signal_all(signal);
        continue;
      }
      // A terminal has sent its Ctrl-C to the children too.
      if (interrupted_by_)
        processes_.signal_all(SIGKILL);
      else if (got.ssi_code != SI_KERNEL || signal == SIGHUP)
        signal_after_flush(signal);
      else
        processes_.request_flush(signal);
      interrupted_by_ = signal;
    }
  }

  void signal_after_flush(int signal) {
    processes_.request_flush(signal);
    due_signal_ = signal;
    flush_ends_at_ = clock::now() + flush_time;
  }

  void send_due_signal() {
    if (!due_signal_ || (clock::now() < flush_ends_at_ && processes_.is_any_flushing()))
      return;
    processes_.signal_all(*due_signal_);
    due_signal_.reset();
    hopeful_at_ = clock::now();
    if (terminated_at_)
      terminated_at_ = hopeful_at_;
  }

  void print_report() {
    if (shared_state_.stage != launcher_state::report_stage::written)
      return;
    std::string report = shared_state_.report.data();
    shared_state_.stage = launcher_state::report_stage::blank;
    if (!reports_.insert(report).second)
      return;
    say(report);
    std::istringstream lines{report};
    for (std::string line; std::getline(lines, line);)
      if (!line.empty())
        report_lines_.insert(line);
  }

  /// Every process gets the verdict, and most programs print it or die of it.
  bool is_copy(std::string_view line) {
    print_report();
    return (!reports_.empty() && line.starts_with("terminate called") &&
            line.ends_with("'actors::group_error'")) ||
           std::ranges::any_of(report_lines_,
                               [&](const std::string& each) { return line.ends_with(each); });
  }

  bool has_failed(int process) const {
    const launcher_state::seat& seat = shared_state_.seats.at(process);
    return seat.status != 0 && !seat.is_written_off;
  }

  bool is_needed(int process) const {
    return processes_.is_running(process) && !shared_state_.seats.at(process).is_written_off;
  }

  /// Whether a process that the job needs, and that is not stopped, has such a seat.
  template <class Condition>
  bool is_any_awake(Condition holds) const {
    return std::ranges::any_of(std::views::iota(0, count_), [&](int process) {
      return is_needed(process) && processes_.has_answered(process) &&
             holds(shared_state_.seats.at(process));
    });
  }

  bool is_broken() const {
    return std::ranges::any_of(
        ended_, [&](int process) { return shared_state_.has_failed || has_failed(process); });
  }

  bool is_any_in_long_phase() const {
    clock::rep now = clock::now().time_since_epoch().count();
    return is_any_awake([&](const launcher_state::seat& seat) { return seat.phase_end > now; });
  }

  /// How long the processes that still run are given, if the job is past saving.
  std::optional<clock::duration> allowance() const {
    if (shared_state_.has_stragglers ||
        std::ranges::none_of(std::views::iota(0, count_),
                             [&](int process) { return is_needed(process); }))
      return straggler_time;
    if (interrupted_by_)
      return is_any_in_long_phase() ? std::nullopt : std::optional{grace_};
    // Processes that are in a job get a verdict, and may recover.
    if (is_broken() &&
        !is_any_awake([](const launcher_state::seat& seat) { return seat.jobs > 0; }))
      return failure_time;
    return std::nullopt;
  }

  void end_stragglers() {
    clock::time_point now = clock::now();
    // The processes get a glance to answer, and the grace begins when they have their signal.
    if (now >= next_roll_call_ && !due_signal_) {
      check_allowance(now);
      if (interrupted_by_ || is_broken()) {
        processes_.call_roll();
        next_roll_call_ = now + std::chrono::milliseconds{glance_milliseconds};
      }
    }
    if (terminated_at_ && !due_signal_ && now - *terminated_at_ >= terminate_time)
      processes_.signal_all(SIGKILL);
  }

  void check_allowance(clock::time_point now) {
    std::optional<clock::duration> allowed = allowance();
    if (interrupted_by_ && !allowed && !std::exchange(has_told_of_phase_, true))
      say("waiting for a rank's long phase; another signal ends the job at once");
    if (!allowed || std::ssize(ended_) == count_)
      hopeful_at_ = now;
    else if (!terminated_at_ && now - hopeful_at_ >= *allowed)
      terminate(now);
  }

  void terminate(clock::time_point now) {
    terminated_at_ = now;
    std::string left;
    for (int process = 0; process < count_; ++process)
      if (processes_.is_running(process))
        left += (left.empty() ? "" : ", ") + std::to_string(process);
    say("ending what is left of the job: process " + left);
    signal_after_flush(SIGTERM);
  }

  int conclude() const {
    constexpr int signal_base = 128;
    if (interrupted_by_)
      return signal_base + *interrupted_by_;
    if (shared_state_.has_failed)
      return 1;
    if (auto first = std::ranges::find_if(ended_, [&](int process) { return has_failed(process); });
        first != ended_.end()) {
      int status = shared_state_.seats.at(*first).status;
      say(ending_text(*first, status));
      return WIFSIGNALED(status) ? signal_base + WTERMSIG(status) : WEXITSTATUS(status);
    }
    for (int process : ended_)
      if (const launcher_state::seat& seat = shared_state_.seats.at(process); seat.is_written_off)
        say(ending_text(process, seat.status) + ", and the job recovered without it");
    return 0;
  }

  int count_;
  clock::duration grace_;
  int signals_;
  children processes_;
  launcher_state& shared_state_;
  std::deque<relay> relays_;
  /// In the order of their ends.
  std::vector<int> ended_;
  std::set<std::string> reports_;
  std::set<std::string> report_lines_;
  std::optional<int> interrupted_by_;
  /// For the processes, once they have flushed their output or the time for that is over.
  std::optional<int> due_signal_;
  clock::time_point flush_ends_at_;
  clock::time_point hopeful_at_ = clock::now();
  std::optional<clock::time_point> terminated_at_;
  clock::time_point next_roll_call_;
  bool has_told_of_phase_ = false;
};

} // namespace

int run(const launch_request& asked) {
  hold_standard_descriptors();
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    rlim_t wanted = 2 * static_cast<rlim_t>(asked.processes) + 64;
    files.rlim_cur = std::clamp(wanted, files.rlim_cur, files.rlim_max);
    setrlimit(RLIMIT_NOFILE, &files);
  }
  sigset_t taken;
  sigset_t original;
  sigemptyset(&taken);
  std::signal(SIGCHLD, SIG_DFL);
  // A blocked signal is queued even if it is to be ignored, as SIGHUP is under nohup.
  for (int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ})
    if (struct sigaction now{}; sigaction(signal, nullptr, &now) == 0 && now.sa_handler != SIG_IGN)
      sigaddset(&taken, signal);
  sigprocmask(SIG_BLOCK, &taken, &original);
  int signals = checked(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals");
  return local_job{asked, original, signals}.see_through();
}

} // namespace command
