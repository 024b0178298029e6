#include "announce/crash_delay.hpp"

#include "announce/program_thread.hpp"

#include <array>
#include <cerrno>

namespace actors::detail {

namespace {

constexpr std::array delayed_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

std::atomic<const std::function<void()>*> current_delay{nullptr};
std::array<struct sigaction, NSIG> earlier_actions;
/// A later handler may lead to this one, which must then not lead back to it.
std::array<std::atomic<bool>, NSIG> is_in_chain{};

void on_signal(int signal, siginfo_t* details, void* context) {
  const program_thread* self = program_thread::here_if_known();
  if (const auto* delay = current_delay.load();
      delay != nullptr && (signal == SIGABRT || (self != nullptr && self->is_inside()))) {
    int users_errno = errno;
    (*delay)();
    errno = users_errno;
  }
  const struct sigaction& earlier = earlier_actions[signal];
  if ((earlier.sa_flags & (SA_SIGINFO | SA_RESETHAND)) == SA_SIGINFO) {
    earlier.sa_sigaction(signal, details, context);
    return;
  }
  // A fault comes again by itself.
  sigaction(signal, &earlier, nullptr);
  if (details->si_code <= 0)
    raise(signal);
}

bool is_handled(int signal) {
  struct sigaction now{};
  return sigaction(signal, nullptr, &now) == 0 && now.sa_sigaction == on_signal;
}

void end_delay(const std::function<void()>* delay) {
  std::unique_ptr<const std::function<void()>> owner{delay};
  if (!current_delay.compare_exchange_strong(delay, nullptr))
    return;
  for (int signal : delayed_signals) {
    if (is_handled(signal)) {
      sigaction(signal, &earlier_actions[signal], nullptr);
      is_in_chain[signal] = false;
    }
  }
}

} // namespace

std::shared_ptr<const void> delay_crashes(std::function<void()> delay) {
  std::shared_ptr<const std::function<void()>> kept{new std::function{std::move(delay)}, end_delay};
  current_delay = kept.get();
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int signal : delayed_signals)
    if (!is_in_chain[signal].exchange(true))
      sigaction(signal, &action, &earlier_actions[signal]);
  return kept;
}

} // namespace actors::detail
