// announced-scenes NAME: one process of a job of announced calls. The library that it stands in for
// carries nothing out, and a call of it that cannot end sleeps for ever.

#include <actors/announcer.hpp>
#include <actors/report.hpp>

#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace {

using actors::announcer;
using namespace std::chrono_literals;

[[noreturn]] void hang() {
  for (;;)
    pause();
}

struct program {
  announcer& checks;
  int rank = checks.rank();
  actors_communicator world = open("world");

  actors_communicator open(const std::string& name) const {
    std::vector<int> ranks(checks.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    return checks.open(std::hash<std::string>{}(name), name, ranks);
  }

  /// Leaves the thread inside the call, if it blocks.
  [[gnu::noinline]] actors_ticket begin(actors_communicator on, const char* operation,
                                        std::int64_t count = 1,
                                        actors_call_style style = ACTORS_BLOCKING) const {
    std::array<actors_field, 2> fields{{{"type", "int", 0, 0}, {"count", nullptr, count, 0}}};
    actors_call call{};
    call.operation = operation;
    call.style = style;
    call.needs_all_members = operation == std::string_view{"barrier"} ? 1 : 0;
    call.site.address = __builtin_return_address(0);
    call.fields = fields.data();
    call.field_count = fields.size();
    return checks.announce(on, call);
  }

  void call(actors_communicator on, const char* operation, std::int64_t count = 1) const {
    begin(on, operation, count);
    checks.leave();
  }
};

/// Rank 1 has the two the other way round.
std::array<actors_communicator, 2> crossed(const program& self) {
  std::array both{self.open("rows"), self.open("columns")};
  if (self.rank == 1)
    std::swap(both[0], both[1]);
  return both;
}

/// The warning on a late rank lets it go on, by way of a file that all processes know.
std::filesystem::path warning_flag() {
  const char* folder = std::getenv("SCENE_FOLDER");
  return std::filesystem::path{folder != nullptr ? folder : ""} / "warned";
}

void raise_flag() {
  std::ofstream{warning_flag()} << "warned";
}

[[gnu::noinline]] void await_warning() {
  while (!std::filesystem::exists(warning_flag()))
    std::this_thread::sleep_for(5ms);
}

void in_step(program& self) {
  for (int round = 0; round < 200; ++round) {
    actors_communicator part = self.open("part " + std::to_string(round));
    for (int step = 0; step < 100; ++step)
      self.call(step % 3 == 0 ? self.world : part, "sum", step);
    self.checks.close(part);
  }
  if (pid_t child = fork(); child == 0) {
    for (int step = 0; step < 300; ++step)
      self.call(self.world, "sum");
    self.checks.depart();
    _exit(0);
  } else {
    waitpid(child, nullptr, 0);
  }
}

void wrong_count(program& self) {
  self.call(self.world, "barrier");
  std::printf("rank %d has buffered this\n", self.rank);
  self.call(self.world, "sum", self.rank == 2 ? 5 : 4);
  std::printf("rank %d has carried it out\n", self.rank);
}

void stuck_on_wrong_count(program& self) {
  self.begin(self.world, "sum", self.rank == 2 ? 5 : 4);
  hang();
}

void library_aborts(program& self) {
  self.begin(self.world, "sum", self.rank == 2 ? 5 : 4);
  if (self.rank == 0)
    std::abort();
  std::raise(SIGSEGV);
}

void one_call_short(program& self) {
  self.call(self.world, "sum");
  if (self.rank == 1)
    return;
  self.begin(self.world, "sum");
  hang();
}

void far_ahead(program& self) {
  for (std::size_t step = 0; step < 3 * announcer::most_outstanding; ++step) {
    if (self.rank == 1 && step == 0)
      await_warning();
    if (self.rank != 1 && step == announcer::most_outstanding + 1 &&
        !std::filesystem::exists(warning_flag()))
      throw std::runtime_error{"the bound has not held"};
    self.begin(self.world, "sum", 1, ACTORS_NON_BLOCKING);
  }
}

void deadlock(program& self) {
  self.begin(crossed(self)[0], "barrier");
  hang();
}

void deadlock_in_waits(program& self) {
  actors_ticket ticket = self.begin(crossed(self)[0], "barrier", 1, ACTORS_NON_BLOCKING);
  self.checks.enter("wait", {}, {&ticket, 1});
  hang();
}

void deadlock_of_threads(program& self) {
  std::thread{[&] { deadlock(self); }}.join();
}

// Each of the next three looks like a deadlock until the warning, which comes long after one would
// have been found.

void crossed_and_returning(program& self) {
  auto [first, second] = crossed(self);
  self.call(first, "broadcast");
  if (self.rank != 0)
    self.begin(self.world, "sum", 1, ACTORS_QUEUED);
  await_warning();
  self.call(second, "broadcast");
  if (self.rank == 0)
    self.begin(self.world, "sum", 1, ACTORS_QUEUED);
}

void crossed_in_queues(program& self) {
  auto [first, second] = crossed(self);
  self.begin(first, "sum", 1, ACTORS_QUEUED);
  await_warning();
  self.begin(second, "sum", 1, ACTORS_QUEUED);
}

void crossed_in_threads(program& self) {
  auto [first, second] = crossed(self);
  std::jthread other{[&self, on = second] {
    await_warning();
    self.call(on, "barrier");
  }};
  self.begin(first, "barrier");
  await_warning();
  self.checks.leave();
}

/// Ranks 0 and 1 have opposite orders, and rank 2 is on its way to the world's call.
void crossed_beside_a_late_rank(program& self, const char* operation) {
  actors_communicator pair = self.rank < 2 ? self.checks.open(0, "pair", std::array{0, 1}) : 0;
  if (self.rank < 2)
    self.begin(self.rank == 0 ? self.world : pair, self.rank == 0 ? operation : "barrier");
  await_warning();
  self.call(self.rank == 0 ? pair : self.world, self.rank == 0 ? "barrier" : operation);
}

void exits(program& self) {
  self.call(self.world, "sum", self.rank == 2 ? 5 : 4);
  std::exit(0);
}

void differs_ahead_of_a_laggard(program& self) {
  if (self.rank == 1)
    hang();
  self.call(self.world, "sum");
  self.call(self.world, "sum", self.rank);
}

void late_after_the_others_end(program& self) {
  if (self.rank == 1)
    await_warning();
  self.call(self.world, "sum");
}

void late(program& self) {
  if (self.rank == 1) {
    self.checks.enter("receive", {"late.f90", 12, nullptr});
    await_warning();
    self.checks.leave();
  }
  self.begin(self.world, "barrier");
  await_warning();
  if (self.rank == 0)
    std::printf("went on\n");
  self.checks.leave();
}

void shows_status(program& self) {
  if (self.rank == 1) {
    self.checks.enter("receive", {"late.f90", 12, nullptr});
    std::string status;
    while (status.find("waiting for rank 1") == std::string::npos)
      status = actors::job_status(getpid());
    std::fputs(status.c_str(), stdout);
    raise_flag();
  }
  self.begin(self.world, "barrier");
  await_warning();
  self.checks.leave();
}

void never_comes(program& self) {
  if (self.rank != 1)
    self.begin(self.world, "barrier");
  hang();
}

void fails(program& self) {
  if (self.rank != 1)
    hang();
  self.checks.fail("no such file");
  std::printf("rank 1 ends by itself\n");
}

void abandons(program& self) {
  if (self.rank == 1) {
    self.checks.abandon();
    raise_flag();
    return;
  }
  await_warning();
  self.call(self.world, "sum", self.rank);
}

void killed(program& self) {
  self.call(self.world, "barrier");
  self.checks.settle();
  if (self.rank == 1)
    std::raise(SIGKILL);
  hang();
}

std::size_t list_threads(void* /*context*/, int* ids, std::size_t room) {
  std::size_t count = 0;
  for (const auto& each : std::filesystem::directory_iterator{"/proc/self/task"})
    if (++count <= room)
      ids[count - 1] = std::stoi(each.path().filename());
  return count;
}

} // namespace

int main(int /*argc*/, char** argv) try {
  const std::map<std::string, void (*)(program&)> scenes{
      {"in-step", in_step},
      {"wrong-count", wrong_count},
      {"stuck-on-wrong-count", stuck_on_wrong_count},
      {"library-aborts", library_aborts},
      {"one-call-short", one_call_short},
      {"far-ahead", far_ahead},
      {"deadlock", deadlock},
      {"deadlock-in-waits", deadlock_in_waits},
      {"deadlock-of-threads", deadlock_of_threads},
      {"crossed-and-returning", crossed_and_returning},
      {"crossed-in-queues", crossed_in_queues},
      {"crossed-in-threads", crossed_in_threads},
      {"crossed-in-a-broadcast",
       [](program& self) { crossed_beside_a_late_rank(self, "broadcast"); }},
      {"crossed-in-a-barrier", [](program& self) { crossed_beside_a_late_rank(self, "barrier"); }},
      {"exits", exits},
      {"differs-ahead-of-a-laggard", differs_ahead_of_a_laggard},
      {"late-after-the-others-end", late_after_the_others_end},
      {"late", late},
      {"shows-status", shows_status},
      {"never-comes", never_comes},
      {"fails", fails},
      {"abandons", abandons},
      {"killed", killed}};
  std::string name = argv[1];
  actors::options options;
  options.log = [](actors::log_level /*level*/, std::string_view message) {
    std::fprintf(stderr, "%.*s\n", static_cast<int>(message.size()), message.data());
    raise_flag();
  };
  actors_hooks hooks{};
  hooks.threads = name.ends_with("threads") ? list_threads : nullptr;
  announcer checks{options, hooks};
  program self{checks};
  scenes.at(name)(self);
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 2;
}
