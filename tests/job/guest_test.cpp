// The library inside somebody else's program.

#include "support/jobs.hpp"
#include "support/program.hpp"

#include <csignal>

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

namespace guest {
namespace {

using namespace support;

/// The signal handlers, the affinity and the environment, as text.
std::string process_state() {
  std::string state;
  for (int number = 1; number < SIGRTMIN - 2; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    state += std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler)) + " ";
  }
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  state.append(reinterpret_cast<const char*>(&allowed), sizeof allowed);
  for (char** variable = environ; *variable != nullptr; ++variable)
    state += *variable;
  return state;
}

TEST_CASE("a job changes no signal handler, affinity or variable") {
  std::string before = process_state();
  verdict_of(job_of(2), [&](actors::communicator& world) {
    CHECK((process_state() == before));
    world.barrier(std::to_string(world.rank()));
  });
  CHECK((process_state() == before));
}

TEST_CASE("a child that a rank forks does not harm the job") {
  run_everywhere({3}, [](actors::communicator& world) {
    actors::result<int> total = world.async().all_reduce_value(1, actors::sum);
    pid_t child = fork();
    if (child == 0)
      _exit(7);
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(WEXITSTATUS(status) == 7);
    CHECK(total.get() == 3);
  });
}

TEST_CASE("an uncaught verdict prints its report once, and nothing on standard output") {
  program_result result = run_program({ACTORS_TEST_UNCAUGHT_VERDICT});
  CHECK(result.status != 0);
  CHECK(result.out.empty());
  std::string headline = "rank 1 is out of step";
  CHECK(result.err.find(headline) != std::string::npos);
  CHECK(result.err.find(headline) == result.err.rfind(headline));
}

} // namespace
} // namespace guest
