// Jobs of announced calls in real processes, which a verdict ends.

#include "support/program.hpp"

#include <doctest/doctest.h>

namespace announced_scenes {
namespace {

using support::program_result;

program_result play(const std::string& scene, std::vector<std::string> environment = {},
                    int processes = 3) {
  support::scratch_folder folder;
  environment.push_back("SCENE_FOLDER=" + folder.path(""));
  return support::run_program({support::program_path("actors"), "run", "-n",
                               std::to_string(processes), ACTORS_TEST_SCENES, scene},
                              environment);
}

int count(const std::string& text, const std::string& part) {
  int found = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += part.size())
    ++found;
  return found;
}

void check_verdict(const program_result& result, const std::string& headline) {
  INFO(result.err);
  CHECK(result.status != 0);
  CHECK(count(result.err, headline) == 1);
}

const std::string wrong_count = "rank 2 is out of step at call";
const std::string soon = "ACTORS_WARN_AFTER=0.6";

TEST_CASE("a correct program ends in silence, with more members than one level of the tree") {
  for (int processes : {1, 18}) {
    program_result result = play("in-step", {}, processes);
    CHECK(result.status == 0);
    CHECK(result.err == "");
  }
}

TEST_CASE("a job with a mismatch fails though every rank has run to its end, and loses no output") {
  support::scratch_folder folder;
  program_result result = play("wrong-count", {"ACTORS_REPORT=" + folder.path("report")});
  check_verdict(result, wrong_count);
  CHECK(count(result.out, "has buffered this") == 3);
  CHECK(count(support::read_file(folder.path("report")), R"("kind": "mismatch")") == 1);
}

TEST_CASE("with the opt-in, no rank carries out a call that differs") {
  program_result result = play("wrong-count", {"ACTORS_WAIT_FOR_AGREEMENT=1"});
  check_verdict(result, wrong_count);
  CHECK(count(result.out, "has buffered this") == 3);
  CHECK(count(result.out, "has carried it out") == 0);
}

TEST_CASE(
    "a verdict ends ranks that are stuck in the other library, and shows their calls' sites") {
  program_result result = play("stuck-on-wrong-count");
  check_verdict(result, wrong_count);
  CHECK(count(result.err, "sum(type=int, count=5)  scenes.cpp:") == 1);
}

TEST_CASE("a mismatch is reported even if the other library aborts or crashes on it") {
  check_verdict(play("library-aborts"), wrong_count);
}

TEST_CASE("a mismatch is reported even if all ranks call exit") {
  check_verdict(play("exits"), wrong_count);
}

TEST_CASE("a rank that lags does not hide a mismatch between others") {
  check_verdict(play("differs-ahead-of-a-laggard"), "ranks 0, 2 are out of step at call 2");
}

TEST_CASE("a call that needs all members is deadlocked even while one of them is on its way") {
  check_verdict(play("crossed-in-a-barrier"), "deadlock: ");
}

TEST_CASE("a late rank is warned about when the others only wait for the job's end") {
  program_result result = play("late-after-the-others-end", {soon});
  CHECK(result.status == 0);
  CHECK(count(result.err, "rank 1 has kept others waiting") == 1);
}

TEST_CASE("a rank that ends one call short has departed") {
  check_verdict(play("one-call-short"), "rank 1 departed before call 2");
}

TEST_CASE(
    "opposite orders are a deadlock in blocking calls, in waits, and beside sleeping threads") {
  for (const char* scene : {"deadlock", "deadlock-in-waits", "deadlock-of-threads"})
    check_verdict(play(scene), "deadlock: rank 1 is out of step");
}

TEST_CASE("opposite orders are no deadlock while anything can still move") {
  for (const char* scene : {"crossed-and-returning", "crossed-in-queues", "crossed-in-threads",
                            "crossed-in-a-broadcast"}) {
    program_result result = play(scene, {soon});
    INFO(result.err);
    CHECK(result.status == 0);
    CHECK(count(result.err, "the job goes on") >= 1);
  }
}

TEST_CASE("no rank gets further ahead than the bound, and the wait there is warned about") {
  program_result result = play("far-ahead", {soon});
  CHECK(result.status == 0);
  CHECK(count(result.err, "rank 1 has kept others waiting") == 1);
}

TEST_CASE("a late rank is shown with its call and its stack, and the job goes on") {
  program_result result = play("late", {soon});
  INFO(result.err);
  CHECK(result.status == 0);
  CHECK(result.out == "went on\n");
  CHECK(count(result.err, "rank 1      in receive") == 1);
  CHECK(count(result.err, "late.f90:12") == 1);
  CHECK(count(result.err, "await_warning") >= 1);
}

TEST_CASE("the status shows which call of the other library each rank is in") {
  program_result result = play("shows-status");
  INFO(result.out);
  CHECK(count(result.out, "rank 1      in receive") == 1);
  CHECK(count(result.out, "scenes.cpp:") >= 1);
}

TEST_CASE("a time-out that the user has set ends the job") {
  check_verdict(play("never-comes", {"ACTORS_TIMEOUT=3"}), "rank 1 did not arrive within");
}

TEST_CASE("a rank that fails ends the others, and is left to end by itself") {
  program_result result = play("fails");
  check_verdict(result, "rank 1  no such file");
  CHECK(result.out == "rank 1 ends by itself\n");
}

TEST_CASE("a rank that is killed ends the others") {
  check_verdict(play("killed"), "rank 1 is lost");
}

TEST_CASE("once one rank has abandoned the checks, nothing is reported") {
  program_result result = play("abandons");
  CHECK(result.status == 0);
  CHECK(result.err == "");
}

} // namespace
} // namespace announced_scenes
