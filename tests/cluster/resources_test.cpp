// The descriptors and the shared memory of a job's processes.

#include "cluster/scenes.hpp"

namespace resources {
namespace {

using namespace support;

/// Runs a scene of guest_scenario.cpp, in each process after the shell commands `before`.
program_result run_guests(int processes, const std::string& before, const std::string& scene = "") {
  return run_program({program_path("actors"), "run", "-n", std::to_string(processes), "sh", "-c",
                      before + "\nexec \"$0\" " + scene, ACTORS_TEST_GUEST_SCENARIO});
}

std::string limit_of(int process, int files) {
  return "[ $ACTORS_PROCESS != " + std::to_string(process) + " ] || ulimit -n " +
         std::to_string(files);
}

TEST_CASE("a process with too few descriptors is named with the cause, or the job runs") {
  int named = 0;
  int ran = 0;
  for (int process : {0, 2}) {
    for (int files : {8, 12, 18, 22, 24, 26, 32}) {
      CAPTURE(files);
      program_result result = run_guests(4, limit_of(process, files));
      if (result.status == 0) {
        CHECK(result.out == "4 ranks\n");
        ++ran;
      } else {
        CHECK(text(result.err) ==
              holds(std::to_string(process) + " failed to start: too many open files"));
        ++named;
      }
    }
  }
  CHECK(named >= 4);
  CHECK(ran >= 2);
}

TEST_CASE("a job whose processes all have too few descriptors says so") {
  CHECK(text(run_guests(24, "ulimit -n 16").err) ==
        holds("rank 0 failed to start: too many open files"));
}

TEST_CASE("a job starts though process 0 may not open a file for each process") {
  CHECK(run_guests(64, limit_of(0, 52)).out == "64 ranks\n");
}

TEST_CASE("the soft limit on open files is raised only if the job may need more") {
  CHECK(run_guests(3, "ulimit -S -n 400", "limit").out == "400\n");
  int raised = std::stoi(run_guests(3, "ulimit -S -n 12", "limit").out);
  CHECK(raised > 256);
  CHECK(raised < 400);
}

TEST_CASE("standard streams that are closed stay so, on one host and across hosts") {
  for (std::string hosts : {"", "export ACTORS_HOST=$ACTORS_PROCESS;"})
    CHECK(run_guests(3, hosts + "exec <&- >&- 2>&-", "closed").status == 0);
}

TEST_CASE("processes of a host can keep thousands of communicators") {
  CHECK(run_guests(2, "", "communicators").out == "kept 2500\n");
  CHECK(text(run_guests(2, "ulimit -f 100000", "communicators").err) == holds("ulimit -f"));
}

} // namespace
} // namespace resources
