#include "apps/heat/runs.hpp"
#include "common/file.hpp"

#include <algorithm>
#include <csignal>
#include <future>

#include <fcntl.h>
#include <sys/stat.h>

namespace heat_tests {
namespace {

const words long_run{"--size", "24x18", "--steps", "1500"};

words launched(int processes) {
  return {support::program_path("actors"), "run", "-n", std::to_string(processes), "--"};
}

/// Runs three processes, and kills `victim` after the second checkpoint. They report to a pipe that
/// is too small for all their lines, so they cannot finish before this reads on.
program_result run_and_kill(int victim, const words& flags) {
  support::scratch_folder folder;
  std::string pipe = folder.path("progress");
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  app::open_file held{std::fopen(pipe.c_str(), "r+e")};
  app::open_file progress{std::fopen(pipe.c_str(), "re")};
  REQUIRE(fcntl(fileno(held.get()), F_SETPIPE_SZ, 4096) > 0);
  REQUIRE(std::setvbuf(progress.get(), nullptr, _IONBF, 0) == 0);

  words command = launched(3) +
                  words{"/bin/sh",
                        "-c",
                        R"(echo $$ >"$0$ACTORS_PROCESS"; exec "$@" 2>"$0")",
                        pipe,
                        support::program_path("actors-heat"),
                        "--json",
                        "--checkpoint",
                        folder.path("run.heat"),
                        "--checkpoint-every",
                        "10"} +
                  long_run + flags;
  std::future<program_result> ended = std::async(std::launch::async, [&] {
    program_result result = support::run_program(command);
    held.reset();
    return result;
  });
  std::string said;
  for (int letter = 0, lines = 0; (letter = std::fgetc(progress.get())) != EOF;) {
    said += static_cast<char>(letter);
    if (letter == '\n' && ++lines == 2)
      CHECK(kill(std::stoi(support::read_file(pipe + std::to_string(victim))), SIGKILL) == 0);
  }
  program_result result = ended.get();
  result.err += said;
  return result;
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

} // namespace
} // namespace heat_tests
