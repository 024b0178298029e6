#include "common/save_signals.hpp"

#include "common/program.hpp"

#include <atomic>
#include <csignal>
#include <utility>

namespace app {

namespace {

std::atomic<unsigned> saves_asked = 0;
std::atomic<bool> is_stop_asked = false;

void note_signal(int signal) {
  if (signal == SIGTERM)
    is_stop_asked = true;
  else
    ++saves_asked;
}

void catch_signal(int signal) {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

} // namespace

void catch_save_signal() {
  catch_signal(SIGUSR1);
}

void catch_stop_signal() {
  catch_signal(SIGTERM);
}

save_request signal_watch::poll(const actors::communicator& ranks, bool is_due) {
  unsigned asked = saves_asked;
  bool is_new = std::exchange(answered_, asked) != asked;
  save_request own = is_stop_asked      ? save_request::save_and_stop
                     : is_new || is_due ? save_request::save
                                        : save_request::none;
  return static_cast<save_request>(
      ranks.all_reduce_value(static_cast<int>(own), actors::max, "whether to save"));
}

void throw_stopped(const std::string& checkpoint_path) {
  constexpr int signal_base = 128;
  throw job_error{"stopped by SIGTERM; go on with --restart " + checkpoint_path,
                  signal_base + SIGTERM};
}

} // namespace app
