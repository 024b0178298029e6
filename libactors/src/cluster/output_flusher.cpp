// A signal handler may not touch a stream, and SIGTERM is the program's to handle. So a thread
// sleeps until the launcher asks, and the launcher waits for its answer before it sends the signal.
// The same thread shows the launcher that the process is not stopped.

#include "cluster/output_flusher.hpp"

#include "supervision/long_phases.hpp"
#include "transport/futex.hpp"

#include <csignal>
#include <cstdio>
#include <iostream>
#include <thread>

namespace actors::detail {

namespace {

// All but `stdout` races with the program's own use of its C++ streams, and while it waits for a
// file that another thread is reading, nobody can open one. So it is only for a process that is to
// die.
void flush_streams(int signal, const sigset_t& blocked) {
  std::fflush(stdout);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  if (struct sigaction now{}; sigaction(signal, nullptr, &now) != 0 || now.sa_handler != SIG_DFL ||
                              sigismember(&blocked, signal) != 0)
    return;
  for (std::ostream* stream : {&std::cout, &std::clog})
    if (std::streambuf* buffer = stream->rdbuf())
      buffer->pubsync();
  std::fflush(nullptr);
}

/// A thread that starts while one lives takes none of the program's signals.
class signals_blocked {
public:
  signals_blocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  const sigset_t& before() const { return before_; }

private:
  sigset_t before_{};
};

} // namespace

void start_output_flusher(const std::shared_ptr<launcher_state>& launcher, int process) {
  static std::atomic<bool> has_started{false};
  if (has_started.exchange(true))
    return;
  launcher_state::seat& seat = launcher->seats.at(process);
  seat.owes_flush = true;
  try {
    signals_blocked for_the_thread;
    std::thread{[launcher, &seat, blocked = for_the_thread.before()] {
      for (;;) {
        seat.owes_answer = false;
        std::uint32_t signal = launcher->wants_flush;
        if (signal != 0 && seat.owes_flush) {
          flush_streams(static_cast<int>(signal), blocked);
          seat.owes_flush = false;
        }
        futex_wait(launcher->wants_flush, signal, futex_scope::host);
      }
    }}.detach();
    publish_long_phases(seat.phase_end);
  } catch (const std::exception&) {
    // The job's own threads will fail to start too, and it reports that.
    seat.owes_flush = false;
    has_started = false;
  }
}

} // namespace actors::detail
