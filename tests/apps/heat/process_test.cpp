#include "apps/common/held_job.hpp"
#include "apps/heat/runs.hpp"

#include <algorithm>
#include <csignal>

namespace heat_tests {
namespace {

const words long_run{"--size", "24x18", "--steps", "1500"};

words launched(int processes) {
  return {support::program_path("actors"), "run", "-n", std::to_string(processes), "--"};
}

/// Runs three processes, and kills `victim` after the second of their 150 checkpoints.
program_result run_and_kill(int victim, const words& flags) {
  support::scratch_folder folder;
  held_job job{3, words{support::program_path("actors-heat"), "--json", "--checkpoint",
                        folder.path("run.heat"), "--checkpoint-every", "10"} +
                      long_run + flags};
  job.await_lines(2);
  job.signal_process(victim, SIGKILL);
  return job.finish();
}

TEST_CASE("processes give the field that threads do, and print it once") {
  for (const words& flags : {words{"--overlap", "on"}, words{"--ranks", "2"}}) {
    program_result result = support::run_program(
        launched(3) + words{support::program_path("actors-heat"), "--json"} + long_run + flags);
    CHECK(field_in(result) == field_of(long_run));
    CHECK(std::ranges::count(result.out, '\n') == 1);
  }
}

TEST_CASE("the survivors of a killed process reload and finish with the same field") {
  for (int victim : {0, 2}) {
    program_result result = run_and_kill(victim, {"--recover"});
    CHECK(field_in(result) == field_of(long_run));
    CHECK(number(result, "ranks") == 2);
    CHECK(number(result, "steps_taken") < 1500);
    CHECK(has(result.err, "recovering on 2 ranks"));
  }
}

TEST_CASE("without --recover, a killed process ends the job and is named") {
  program_result result = run_and_kill(1, {});
  CHECK(result.status != 0);
  CHECK(result.out.empty());
  CHECK(has(result.err, "rank 1"));
}

TEST_CASE("SIGUSR1 saves a checkpoint and goes on, and SIGTERM saves one and ends") {
  support::scratch_folder folder;
  std::string start = folder.path("start.heat");
  std::string saved = folder.path("run.heat");
  words command{support::program_path("actors-heat"),
                "--json",
                "--ranks",
                "2",
                "--steps",
                "5000",
                "--restart",
                start,
                "--checkpoint",
                saved,
                "--checkpoint-every"};
  std::string expected = field_of({"--restart", sample_path, "--steps", "5000"});

  program_result asked =
      run_signalled(command + words{"1000000"}, SIGUSR1, start, support::read_file(sample_path));
  CHECK(field_in(asked) == expected);
  CHECK(std::ranges::count(asked.err, '\n') >= 2);

  program_result stopped = run_terminated(command + words{"10"});
  CHECK(stopped.status == 128 + SIGTERM);
  CHECK(stopped.out.empty());
  CHECK(has(stopped.err, "go on with --restart " + saved));
  program_result resumed = heat_program({"--restart", saved, "--steps", "5000", "--json"});
  CHECK(field_in(resumed) == expected);
  CHECK(number(resumed, "steps_taken") > 0);
}

} // namespace
} // namespace heat_tests
