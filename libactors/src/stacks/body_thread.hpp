#pragma once

#include "protocol/call_stack.hpp"
#include "stacks/blocked_syscall.hpp"
#include "stacks/unwind.hpp"

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <functional>

namespace actors::detail {

/// The thread that runs a rank's code at the moment, as signal handlers know it.
class body_thread {
public:
  /// The signal that asks for a stack. It does nothing to a process that has no handler for it.
  static constexpr int stack_signal = SIGURG;

  /// While it lives, the calling thread is the rank's. It does nothing if `rank` is null.
  class scope {
  public:
    explicit scope(body_thread* rank) noexcept;
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope();

  private:
    body_thread* rank_;
  };

  /// `last_calls` gives lines for a crash report, and takes no lock.
  body_thread(int rank, std::function<std::string()> last_calls)
      : rank_(rank), last_calls_(std::move(last_calls)) {}

  /// The rank that the calling thread runs, or null. A signal handler may call it.
  static body_thread* current();

  /// The handler for `stack_signal`.
  static void on_stack_signal(int signal, siginfo_t* details, void* context);

  /// For the handler of a crash. If that has come of a look at this thread's stack, as wrong unwind
  /// tables can make it, this ends the look and does not return.
  static void escape_if_unwinding();

  int rank() const { return rank_; }
  std::string last_calls() const { return last_calls_(); }

  /// Interrupts the thread for its stack, which is empty if there is no thread or handler, or no
  /// answer within a moment. One thread at a time may call it.
  call_stack take_stack();

private:
  enum stage : std::uint8_t { idle, asked, writing, written };

  int rank_;
  std::function<std::string()> last_calls_;
  /// The kernel's number for the thread, or 0.
  std::atomic<int> thread_{0};
  /// The fields below are the handler's from `asked` until `written`.
  std::atomic<std::uint32_t> stage_{idle};
  std::optional<blocked_syscall> blocked_in_;
  raw_stack taken_{};
  sigjmp_buf after_unwinding_{};
  std::atomic<bool> is_unwinding_{false};
};

} // namespace actors::detail
