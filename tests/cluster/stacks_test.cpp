// The stacks of ranks that are late or crash, with real processes and signals.

#include "cluster/scenes.hpp"

namespace signalled_stacks {
namespace {

using namespace support;

/// The same scene as three threads of a process that no launcher has started.
program_result play_on_threads(const std::string& scene, const std::string& variables) {
  return run_script("ulimit -c 0; SCENARIO_RANKS=3 " + variables + " $scenario " + scene + " 2");
}

TEST_CASE("a rank in an endless loop shows where it is in the verdict") {
  program_result result = launch(3, {"spin", "2"}, {"ACTORS_TIMEOUT=1"});
  CHECK(text(result.err) == holds("rank 2 did not arrive"));
  CHECK(text(result.err) == holds("rank 2     refine_mesh"));
  CHECK(occurrences(result.err, "actors::") == 0);
}

TEST_CASE("a warning shows where a late rank sleeps, and does not wake it") {
  program_result result = play_on_threads("doze", "ACTORS_SIGNAL_HANDLERS=1 ACTORS_WARN_AFTER=0.3");
  CHECK(text(result.out) == holds("rank 2 has kept others waiting"));
  CHECK(text(result.out) == holds("await_input"));
  CHECK(result.status == 0);
}

TEST_CASE("a rank that crashes shows its stack and its last calls, and dies of its signal") {
  for (std::string scene : {"abort", "fault", "jump", "overflow"}) {
    // A sanitizer handles the faults itself.
    if (is_sanitized && scene != "abort")
      continue;
    std::string signal = scene == "abort" ? "signal 6 (SIGABRT)" : "signal 11 (SIGSEGV)";
    program_result launched =
        run_script("ulimit -c 0 -s 8192; $actors run -n 3 $scenario " + scene + " 2");
    CHECK(text(launched.err) == holds("its process was killed by " + signal));
    for (const program_result& result :
         {launched, play_on_threads(scene, "ACTORS_SIGNAL_HANDLERS=1")}) {
      CHECK(text(result.err) == holds("rank 2 crashed with " + signal));
      CHECK(text(result.err) == holds("    update_ghosts "));
      CHECK(text(result.err) == holds("  scenario.cpp:"));
      CHECK(text(result.err) == holds("all_gather(i32[1])  call 1 on \"world\""));
    }
  }
  CHECK(occurrences(play_on_threads("abort", "").err, "crashed") == 0);
}

TEST_CASE("actors status --stacks shows every rank's stack, host and process") {
  program_result result = run_script(R"(set -m
    exec 3< <(exec $actors run -n 3 $scenario idle 1); job=$!
    read -r line <&3
    until $actors status $job | grep -q 'ranks 0, 2 *waiting'; do :; done
    until shown=$($actors status --stacks $job); [[ $shown == *pause* && $shown != *'not answer'* ]]
    do :; done
    sed "s/host $(uname -n) /host HERE /" <<<"$shown"; kill -INT $job; wait $job)");
  CHECK(text(result.out) == holds("waiting for rank 1 in barrier \"awaited\""));
  CHECK(text(result.out) == holds("ranks 0, 2  play"));
  CHECK(text(result.out) == holds("pause"));
  CHECK(occurrences(result.out, "host HERE  process ") == 3);
}

} // namespace
} // namespace signalled_stacks
