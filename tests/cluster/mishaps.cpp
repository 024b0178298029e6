// A job of any size in which one thing goes wrong. Its calls are small, so that it can be large.
//
//   mishaps mismatch RANK [SLEEPER]   SLEEPER is suspended until the others have their verdict
//   mishaps kill RANK                 the survivors shrink, and say how soon they were told

#include <actors/actors.hpp>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>

#include <unistd.h>

namespace {

using clock = std::chrono::steady_clock;

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void say_verdict(const actors::group_error& error) {
  std::string text = "got " + std::string{to_string(error.kind())};
  for (int rank : error.suspects())
    text += " " + std::to_string(rank);
  say(text);
}

void mismatch(const actors::communicator& world, int guilty, int sleeper) {
  actors::communicator others = world.split(world.rank() == sleeper ? 1 : 0, 0);
  int pid = sleeper >= 0 ? world.broadcast_value(getpid(), sleeper) : 0;
  world.barrier();
  if (world.rank() == sleeper)
    raise(SIGSTOP);
  try {
    world.barrier(world.rank() == guilty ? "odd" : "even");
  } catch (const actors::group_error& error) {
    say_verdict(error);
    if (sleeper >= 0 && world.rank() != sleeper) {
      others.barrier();
      if (others.rank() == 0) {
        say(error.what());
        kill(pid, SIGCONT);
      }
    }
    throw;
  }
}

// All hosts of a test have one clock.
void survive_kill(const actors::communicator& world, int victim) {
  clock::time_point due{clock::duration{world.broadcast_value(
      (clock::now() + std::chrono::milliseconds{100 + 2 * world.size()}).time_since_epoch().count(),
      victim)}};
  try {
    if (world.rank() == victim) {
      std::this_thread::sleep_until(due);
      raise(SIGKILL);
    }
    world.barrier();
  } catch (const actors::group_error& error) {
    std::chrono::duration<double> delay = clock::now() - due;
    say_verdict(error);
    actors::communicator survivors = world.shrink();
    double slowest = survivors.all_reduce_value(delay.count(), actors::max);
    if (survivors.rank() == 0)
      say(std::to_string(survivors.size()) + " survivors were told within " +
          std::to_string(slowest) + " s");
  }
}

} // namespace

int main(int argc, char** argv) try { // NOLINT(bugprone-exception-escape)
  std::vector<std::string> words(argv + 1, argv + argc);
  actors::run({}, [&](actors::rank_context& self) {
    self.world().barrier();
    if (words.at(0) == "kill")
      survive_kill(self.world(), std::stoi(words.at(1)));
    else
      mismatch(self.world(), std::stoi(words.at(1)), words.size() > 2 ? std::stoi(words[2]) : -1);
  });
} catch (const actors::group_error&) {
  return 1;
}
