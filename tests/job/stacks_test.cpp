// The stacks of ranks that wait, and those that the history keeps.

#include "support/jobs.hpp"

#include <actors/report.hpp>

#include <csignal>

namespace stacks {
namespace {

using namespace support;
using actors::communicator;

/// It keeps its caller's last call from becoming a jump.
void stay_on_stack() {
  asm volatile("");
}

[[gnu::noinline]] void global_sum(communicator& world, std::size_t count) {
  std::vector<double> data(count);
  world.all_reduce(data, actors::sum);
}

[[gnu::noinline]] void log_norms(communicator& world, std::size_t count) {
  global_sum(world, count);
  stay_on_stack();
}

[[gnu::noinline]] void solve(communicator& world) {
  global_sum(world, 1);
  stay_on_stack();
}

[[gnu::noinline]] void time_step(communicator& world, std::size_t logged) {
  if (world.rank() == 2)
    log_norms(world, logged);
  solve(world);
  stay_on_stack();
}

[[gnu::noinline]] void descend(communicator& world, int depth) {
  depth == 0 ? world.barrier(world.rank() == 2 ? "odd" : "even") : descend(world, depth - 1);
  stay_on_stack();
}

/// What the report says from the start of its stacks.
std::string stacks_in(const actors::group_error& error) {
  std::string report = error.what();
  return report.substr(std::min(report.find("stacks"), report.size()));
}

TEST_CASE("a mismatch behind a wrapper shows the user's frames from where the ranks part") {
  each_job({4}, [](const actors::options& options) {
    actors::group_error error =
        verdict_of(options, [](communicator& world) { time_step(world, 2); });
    std::string report = error.what();
    std::string shown = report.substr(report.find("  stacks, from where they part:\n"));
    CHECK(text(shown) == holds("ranks 0-1, 3  stacks::global_sum"));
    CHECK(text(shown.substr(0, shown.find("rank 2 "))) == holds("stacks::solve"));
    CHECK(text(shown.substr(shown.find("rank 2 "))) == holds("stacks::log_norms"));
    for (const char* unwanted : {"actors::", "std::", "caf::", "run_world", "clone"})
      CHECK(shown.find(unwanted) == std::string::npos);
    CHECK(text(error.json()) == holds(R"("function": "stacks::log_norms")"));
    CHECK(text(actors::explain(error.json())) == holds(shown));
  });
}

TEST_CASE("many deep stacks that all differ fit a screen, and the suspect's is among them") {
  actors::group_error error =
      verdict_of(job_of(8), [](communicator& world) { descend(world, 30 * world.rank()); });
  CHECK(std::ranges::count(std::string_view{error.what()}, '\n') < 24);
  CHECK(text(error.what()) == holds("4 of the stacks"));
  CHECK(text(error.what()) == holds("    rank 2 "));
  CHECK(text(error.what()) == holds("more frames)"));
}

TEST_CASE("with kept stacks an extra call of the same shape is put down to its caller") {
  auto body = [](communicator& world) {
    time_step(world, 1);
    world.barrier();
  };
  each_job({4}, [&](actors::options options) {
    options.keep_stacks = true;
    actors::group_error later = verdict_of(options, body);
    CHECK(text(later.what()) == holds("first diverged at call 1: rank 2 in stacks::"));
    CHECK(text(later.what()) == holds("log_norms"));
    CHECK(text(actors::explain(later.json())) == holds(" < stacks::log_norms"));

    options.compare_sites = true;
    actors::group_error at_once = verdict_of(options, body);
    CHECK(at_once.suspects() == ranks{2});
    CHECK(text(at_once.what()) == holds("at call 1 "));
    CHECK(text(at_once.what()) == holds("they differ in: call stack"));
    CHECK(text(stacks_in(at_once)) == holds("stacks::log_norms"));
  });
}

TEST_CASE("comparing stacks accuses no ranks that take the same path") {
  each_job({3}, [](actors::options options) {
    options.keep_stacks = options.compare_sites = true;
    CHECK_NOTHROW(run_world(options, [](communicator& world) {
      for (int step = 0; step < 3; ++step) {
        solve(world);
        log_norms(world, 2);
        world.duplicate().async().barrier().wait();
        ranks sent{step};
        if (world.rank() == 0)
          world.send(sent, 1);
        else if (world.rank() == 1)
          world.recv(sent, 0);
      }
    }));
  });
}

actors::task<> meet_often(communicator& world) {
  for (int step = 0; step < 20; ++step)
    co_await world.async().barrier();
}

TEST_CASE("comparing stacks accuses no coroutine, whether or not it had to suspend") {
  actors::options options = job_of(3);
  options.keep_stacks = options.compare_sites = true;
  CHECK_NOTHROW(actors::run(options, [](actors::rank_context& self) -> actors::task<> {
    co_await meet_often(self.world());
  }));
}

TEST_CASE("a job handles signals only if asked, only while it runs, and only free ones") {
  auto handler_of = [](int signal) {
    struct sigaction now{};
    sigaction(signal, nullptr, &now);
    return now.sa_handler;
  };
  actors::options options = job_of(2);
  auto* own = std::signal(SIGILL, SIG_IGN);
  run_world(options, [&](communicator& /*world*/) { CHECK((handler_of(SIGURG) == SIG_DFL)); });
  options.signal_handlers = true;
  run_world(options, [&](communicator& /*world*/) {
    CHECK((handler_of(SIGURG) != SIG_DFL));
    CHECK((handler_of(SIGILL) == SIG_IGN));
  });
  CHECK((handler_of(SIGURG) == SIG_DFL));
  CHECK((std::signal(SIGILL, own) == SIG_IGN));
}

} // namespace
} // namespace stacks
