// A crashed thread may hold any lock, the allocator's too. So its handler only takes the addresses,
// and a thread that was started beforehand puts them into words. If that one is stuck as well, the
// handler prints them as they are.

#include "diagnostics/signal_handlers.hpp"

#include "cluster/signal_name.hpp"
#include "protocol/report_stacks.hpp"
#include "stacks/body_thread.hpp"
#include "stacks/symbols.hpp"
#include "transport/futex.hpp"
#include "transport/system_calls.hpp"

#include <fmt/format.h>

#include <csetjmp>
#include <cstring>
#include <mutex>
#include <thread>

#include <execinfo.h>

namespace actors::detail {

namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
constexpr int report_milliseconds = 5000;
constexpr std::size_t most_crash_frames = 20;

enum crash_stage : std::uint8_t { none, noted, reported, called_off };

/// The first crash of the process.
struct crash {
  /// The process that has the reporting thread, which a forked child has not.
  std::atomic<std::uint32_t> process{0};
  std::atomic<int> thread{0};
  /// The fields below are the reporter's once this is `noted`.
  std::atomic<std::uint32_t> stage{none};
  int signal = 0;
  const body_thread* rank = nullptr;
  raw_stack stack{};
  sigjmp_buf after_unwinding{};
  std::atomic<bool> is_unwinding{false};
};

crash first_crash;

void write_to_stderr(std::string_view text) {
  for (ssize_t done = 0;
       !text.empty() && (done = write(STDERR_FILENO, text.data(), text.size())) > 0;)
    text.remove_prefix(static_cast<std::size_t>(done));
}

std::string crash_text() {
  const body_thread* rank = first_crash.rank;
  std::string text =
      fmt::format("actors: {} crashed with {} in process {}\n",
                  rank != nullptr ? fmt::format("rank {}", rank->rank()) : "a thread",
                  signal_text(first_crash.signal), getpid());
  if (call_stack frames = user_frames(first_crash.stack); !frames.empty())
    text += "  its stack:\n" + stack_text(frames, most_crash_frames, "    ");
  if (std::string calls = rank != nullptr ? rank->last_calls() : ""; !calls.empty())
    text += "  its last calls:\n" + calls;
  return text;
}

void await_crash() {
  while (first_crash.stage == none)
    futex_wait(first_crash.stage, none);
  if (first_crash.stage != noted)
    return;
  try {
    write_to_stderr(crash_text());
  } catch (const std::exception&) {
    return;
  }
  first_crash.stage = reported;
  futex_wake_one(first_crash.stage);
}

void report_crash(int signal, const siginfo_t& details, void* context) {
  first_crash.signal = signal;
  first_crash.rank = body_thread::current();
  // A damaged stack can crash the unwinder. The frames up to there still count.
  if (sigsetjmp(first_crash.after_unwinding, 1) == 0) {
    first_crash.is_unwinding = true;
    if (signal == SIGSEGV && details.si_code > 0)
      undo_bad_call(details.si_addr, context);
    unwind_interrupted(first_crash.stack);
  }
  first_crash.is_unwinding = false;
  first_crash.stage = noted;
  futex_wake_one(first_crash.stage);
  wait_while(first_crash.stage, noted, report_milliseconds);
  if (first_crash.stage == reported)
    return;
  write_to_stderr("actors: a thread crashed, and only its addresses can be given:\n");
  backtrace_symbols_fd(first_crash.stack.room.data(), static_cast<int>(first_crash.stack.depth),
                       STDERR_FILENO);
}

void on_crash(int signal, siginfo_t* details, void* context) {
  body_thread::escape_if_unwinding();
  if (auto process = static_cast<std::uint32_t>(getpid()); first_crash.process == process) {
    int first = 0;
    if (first_crash.thread.compare_exchange_strong(first, this_thread_id()))
      report_crash(signal, *details, context);
    else if (first != this_thread_id())
      wait_while(first_crash.process, process, 2 * report_milliseconds);
    else if (first_crash.is_unwinding)
      siglongjmp(first_crash.after_unwinding, 1);
  }
  std::signal(signal, SIG_DFL);
  raise(signal);
}

using signal_handler = void (*)(int, siginfo_t*, void*);

void handle_if_free(int signal, signal_handler handler, int flags) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL)
    return;
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | flags;
  sigaction(signal, &action, nullptr);
}

void release_if_ours(int signal, signal_handler handler) {
  if (struct sigaction now{}; sigaction(signal, nullptr, &now) == 0 && now.sa_sigaction == handler)
    std::signal(signal, SIG_DFL);
}

class installation {
public:
  void add_user() {
    std::scoped_lock lock{mutex_};
    if (users_ == 0)
      install();
    ++users_;
  }

  void remove_user() {
    std::scoped_lock lock{mutex_};
    if (--users_ == 0)
      uninstall();
  }

private:
  void install() {
    // The unwinder sets itself up on first use, which a handler may not.
    raw_stack unused;
    unwind(unused);
    first_crash.stage = none;
    reporter_ = std::thread{await_crash};
    first_crash.process = static_cast<std::uint32_t>(getpid());
    for (int signal : crash_signals)
      handle_if_free(signal, on_crash, SA_NODEFER);
    handle_if_free(body_thread::stack_signal, body_thread::on_stack_signal, SA_RESTART);
  }

  void uninstall() {
    for (int signal : crash_signals)
      release_if_ours(signal, on_crash);
    release_if_ours(body_thread::stack_signal, body_thread::on_stack_signal);
    std::uint32_t seen = none;
    first_crash.stage.compare_exchange_strong(seen, called_off);
    futex_wake_one(first_crash.stage);
    reporter_.join();
  }

  std::mutex mutex_;
  int users_ = 0;
  std::thread reporter_;
};

} // namespace

std::shared_ptr<void> install_signal_handlers() {
  // A job may still run while the program exits.
  static auto* const handlers = new installation;
  handlers->add_user();
  return {handlers, [](installation* held) { held->remove_user(); }};
}

} // namespace actors::detail
