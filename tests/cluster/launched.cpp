// A program that has dealings with its launcher. Its first argument names what it does.

#include <actors/actors.hpp>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

namespace {

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

int await_signal(const sigset_t& signals) {
  int signal = 0;
  sigwait(&signals, &signal);
  return signal;
}

} // namespace

/// `child COMMAND`: rank 0 runs the command. `signal`: each rank says which signal it gets.
/// `phase SECONDS`: after a signal each is in a long phase with that allowance, until another.
/// `stop`: rank 2 stops.
int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape)
  std::vector<std::string> arguments(argv + 1, argv + argc);
  sigset_t signals;
  sigemptyset(&signals);
  if (arguments.at(0) == "signal" || arguments[0] == "phase")
    for (int each : {SIGTERM, SIGUSR1, SIGUSR2})
      sigaddset(&signals, each);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  actors::run({}, [&](actors::rank_context& self) {
    self.world().barrier();
    bool is_first = self.world().rank() == 0;
    if (arguments[0] == "child") {
      if (is_first)
        // NOLINTNEXTLINE(bugprone-command-processor): the test gives a shell command
        say("the child gave " + std::to_string(std::system(arguments.at(1).c_str())));
    } else if (arguments[0] == "stop") {
      if (self.world().rank() == 2)
        std::raise(SIGSTOP);
    } else if (arguments[0] == "signal") {
      if (is_first)
        say("ready");
      say("got " + std::to_string(await_signal(signals)));
    } else {
      if (is_first)
        say("ready");
      await_signal(signals);
      actors::phase saving =
          self.long_phase(std::chrono::duration<double>{std::stod(arguments.at(1))});
      if (await_signal(signals) == SIGUSR1)
        say("saved");
      else
        pause();
    }
    self.world().barrier();
  });
}
