#include "announce/crash_delay.hpp"

#include "announce/program_thread.hpp"

#include <array>
#include <cerrno>

namespace actors::detail {

namespace {

constexpr std::array delayed_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

std::atomic<const std::function<void()>*> current_delay{nullptr};
std::array<struct sigaction, NSIG> earlier_actions;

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

void restore_actions(const std::function<void()>* delay) {
  for (int signal : delayed_signals)
    if (struct sigaction now{};
        sigaction(signal, nullptr, &now) == 0 && now.sa_sigaction == on_signal)
      sigaction(signal, &earlier_actions[signal], nullptr);
  current_delay = nullptr;
  delete delay;
}

} // namespace

std::shared_ptr<void> delay_crashes(std::function<void()> delay) {
  auto kept = std::make_unique<std::function<void()>>(std::move(delay));
  if (const std::function<void()>* none = nullptr;
      !current_delay.compare_exchange_strong(none, kept.get()))
    return nullptr;
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int signal : delayed_signals)
    sigaction(signal, &action, &earlier_actions[signal]);
  return {kept.release(), restore_actions};
}

} // namespace actors::detail
