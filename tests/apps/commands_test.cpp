// `actors explain` and `actors-bench`, run as a user would.

#include "support/jobs.hpp"
#include "support/program.hpp"

#include <nlohmann/json.hpp>

namespace commands {
namespace {

using namespace support;

TEST_CASE("actors explain prints a saved report") {
  program_result result = run_program(
      {program_path("actors"), "explain", ACTORS_TEST_SOURCE_DIR "/tests/samples/report_v1.json"});
  CHECK(result.status == 0);
  CHECK(result.out == read_file(ACTORS_TEST_SOURCE_DIR "/tests/samples/report_v1.txt"));
}

TEST_CASE("actors explain names the file that it cannot read, and the cause") {
  scratch_folder folder;
  auto complaint = [](const std::string& path) {
    program_result result = run_program({program_path("actors"), "explain", path});
    CHECK(result.status == 1);
    CHECK(result.out.empty());
    return text(result.err);
  };
  CHECK(complaint(folder.path("absent.json")) == holds("absent.json: No such file"));
  CHECK(complaint(folder.path("")) == holds("Is a directory"));
  CHECK(complaint(folder.write("empty.json", "")) == holds("empty.json: it is empty"));
  CHECK(complaint(folder.write("other.json", "{}")) == holds("other.json: not a report"));
}

TEST_CASE("actors-bench verifies and times messages, as threads and as processes") {
  for (const char* where : {"threads", "processes"}) {
    program_result result = run_program({program_path("actors-bench"), "--messages", "--json",
                                         "--rounds", "1", "--placement", where});
    REQUIRE_MESSAGE(result.status == 0, text(result.err));
    nlohmann::json seconds = nlohmann::json::parse(result.out)["seconds"];
    for (const char* name : {"send", "exchange", "caf", "ask", "ping_pong"})
      CHECK(seconds[name] > 0);
  }
}

TEST_CASE("actors-bench verifies and times every operation on every library") {
  program_result result =
      run_program({program_path("actors-bench"), "--json", "--no-machine", "--mailbox", "--rounds",
                   "1", "--sizes", "4KiB", "--rewrite"});
  REQUIRE_MESSAGE(result.status == 0, text(result.err));
  nlohmann::json points = nlohmann::json::parse(result.out)["points"];
  CHECK(points.size() == 13);
  for (const nlohmann::json& point : points) {
    CHECK(point["seconds"]["actors"] > 0);
    CHECK(point["seconds"]["mailbox"] > 0);
    CHECK(point.contains("ratio") == (point["seconds"].size() > 2));
    CHECK(point["limit_seconds"] > 0);
    CHECK(point["samples"]["actors"].size() == 1);
  }
}

TEST_CASE("actors-bench reports pairs of samples by the cores' distance, also on shared buffers") {
  // No round trip takes a second, so all cores are near.
  program_result result =
      run_program({program_path("actors-bench"), "--json", "--no-machine", "--placement",
                   "processes", "--shared-buffers", "--untouched", "--far", "1e9", "--rounds", "3",
                   "--operations", "all_reduce", "--sizes", "256KiB", "--mpi", "MPICH"});
  REQUIRE_MESSAGE(result.status == 0, text(result.err));
  nlohmann::json point = nlohmann::json::parse(result.out)["points"][0];
  CHECK_FALSE(point.contains("far"));
  if (!point.contains("ratio")) {
    skip("actors-bench was built without MPICH");
    return;
  }
  CHECK(point["near"]["pairs"] == 3);
  CHECK(point["near"]["ratio"] == point["ratio"]);
  CHECK(point["near"]["low"] <= point["near"]["high"]);
}

} // namespace
} // namespace commands
