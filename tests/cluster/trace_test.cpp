// The trace of a job of real processes.

#include "cluster/scenes.hpp"

#include <nlohmann/json.hpp>

#include <map>

namespace traces {
namespace {

using namespace support;
using nlohmann::json;

/// The blocking calls of each rank.
std::map<int, std::vector<json>> calls_in(const std::string& trace) {
  std::map<int, std::vector<json>> calls;
  json whole = json::parse(trace);
  for (const json& event : whole.at("traceEvents"))
    if (event["ph"] == "X" || event["ph"] == "B")
      calls[event["tid"]].push_back(event);
  return calls;
}

TEST_CASE("the processes of a job write one trace on one clock, in place of the last job's") {
  scratch_folder folder;
  std::string path = folder.write("trace.json", std::string(1'000'000, 'x'));
  CHECK(launch(3, {"barriers"}, {"ACTORS_TRACE=" + path, "SCENARIO_RUNS=2"}).status == 0);
  CHECK(std::distance(std::filesystem::directory_iterator{folder.path("")}, {}) == 1);
  std::map<int, std::vector<json>> calls = calls_in(read_file(path));
  for (int rank : {0, 1, 2})
    REQUIRE(calls[rank].size() == 301);
  // No rank leaves a barrier before the last has entered it.
  double worst = 0;
  for (std::size_t at = 0; at < calls[0].size(); ++at)
    for (int early : {0, 1, 2})
      for (int late : {0, 1, 2})
        worst = std::max(worst, calls[late][at]["ts"].get<double>() -
                                    calls[early][at]["ts"].get<double>() -
                                    calls[early][at]["dur"].get<double>());
  CHECK(worst < 5);
}

TEST_CASE("the trace has the last call of a process that is killed") {
  scratch_folder folder;
  std::string path = folder.path("trace.json");
  CHECK(launch(3, {"barriers", "0"}, {"ACTORS_TRACE=" + path}).status == 1);
  std::map<int, std::vector<json>> calls = calls_in(read_file(path));
  REQUIRE(calls[0].size() == 301);
  CHECK(calls[0].back()["args"]["outcome"] == "complete");
  CHECK(calls[2].back()["args"]["outcome"] == "verdict");
}

TEST_CASE("the trace of a job that is killed whole shows the calls that it was in") {
  scratch_folder folder;
  std::string path = folder.path("trace.json");
  run_script("export ACTORS_TRACE=" + path + R"(
    exec 3< <(exec $actors run -n 3 $scenario idle 1); job=$!
    read -r line <&3
    until $actors status $job | grep -q 'ranks 0, 2 *waiting'; do :; done
    kill -KILL $job; cat <&3)");
  std::map<int, std::vector<json>> calls = calls_in(read_file(path));
  for (int rank : {0, 2}) {
    REQUIRE(calls[rank].size() == 2);
    CHECK(calls[rank].back()["name"] == "barrier awaited");
    CHECK(calls[rank].back()["args"]["outcome"] == "unfinished");
  }
}

TEST_CASE("a file-size limit or a full disk costs the rest of the trace, and not the job") {
  scratch_folder folder;
  std::string job = "SCENARIO_RANKS=2 ACTORS_TRACE=trace.json $scenario barriers";
  auto check_cut_short = [&](const program_result& result, const std::string& cause) {
    CHECK(result.status == 0);
    CHECK(occurrences(result.err, "cannot write the trace to trace.json: " + cause) == 1);
    CHECK(calls_in(result.out)[1].size() > 10);
  };
  std::string enter = "cd " + folder.path("") + " && ";
  check_cut_short(run_script(enter + "(ulimit -f 50; " + job + ") && cat trace.json"),
                  "File too large");

  program_result on_a_device = run_script("ACTORS_TRACE=/dev/full $scenario barriers");
  CHECK(on_a_device.status == 0);
  CHECK(text(on_a_device.err) == holds("No space left"));

  words isolated{"unshare", "--map-root-user", "--mount"};
  std::string small = "mount -t tmpfs -o size=48k none " + folder.path("") + " && " + enter;
  if (run_script(small + "true", isolated).status != 0)
    skip("this user may not mount a file system");
  else
    check_cut_short(run_script(small + job + " && cat trace.json", isolated), "No space left");
}

TEST_CASE("a trace can go into a pipe") {
  program_result result = run_script("ACTORS_TRACE=/dev/stdout $scenario barriers | cat");
  CHECK(calls_in(result.out)[0].size() == 301);
}

} // namespace
} // namespace traces
