// The saved report and the trace.

#include "support/jobs.hpp"
#include "support/program.hpp"

#include <nlohmann/json.hpp>

namespace saved_files {
namespace {

using namespace support;
using nlohmann::json;

const std::string awkward = "\"}],\n\\ <b>\x1b[31m é \xff";

void slip(actors::communicator& world) {
  world.barrier("start");
  world.async().all_reduce_value(1, actors::sum, awkward).wait();
  world.broadcast_value(1.0, world.rank() == 1 ? 1 : 0, "seed");
}

TEST_CASE("the report is saved as JSON, which explain prints with the histories side by side") {
  scratch_folder folder;
  actors::options options = job_of(4);
  options.report = folder.path("report.json");
  actors::group_error error = verdict_of(options, slip);
  std::string saved = read_file(*options.report);
  CHECK(saved == error.json());

  json report = json::parse(saved);
  CHECK(report["version"] == 1);
  CHECK(report["kind"] == "mismatch");
  CHECK(report["suspects"] == json{1});
  CHECK(report["disputes"][0]["differences"] == json{"root"});
  CHECK(report["disputes"][0]["positions"][1]["call"]["root"] == 1);
  CHECK(report["histories"][0]["calls"][1]["call"]["label"] == "\"}],\n\\ <b>\x1b[31m é \ufffd");

  std::string explained = actors::explain(saved);
  CHECK(explained.starts_with(error.what()));
  CHECK(text(explained) == holds("ranks 0, 2-3"));
  CHECK(text(explained) == holds("!  world 3  broadcast(f64[1], root 0) \"seed\""));
  CHECK(explained.find('\x1b') == std::string::npos);
}

TEST_CASE("a report that cannot be saved is a warning, and the verdict is still thrown") {
  actors::options options = job_of(3);
  options.report = "/no/such/folder/report.json";
  std::string warning;
  options.log = [&](actors::log_level /*level*/, std::string_view message) { warning = message; };
  CHECK(verdict_of(options, slip).suspects() == ranks{1});
  CHECK(text(warning) == holds("cannot write the report to /no/such/folder/report.json"));
}

TEST_CASE("the history is a ring of the latest calls") {
  actors::options options = job_of(2);
  options.history = 5;
  json report = json::parse(verdict_of(options, [](actors::communicator& world) {
                              for (int call = 0; call < 12 + world.rank(); ++call)
                                world.barrier(std::string(60, 'x') + std::to_string(call));
                            }).json());
  json calls = report["histories"][1]["calls"];
  REQUIRE(calls.size() == 5);
  CHECK(calls.front()["sequence"] == 9);
  std::string label = calls.back()["call"]["label"];
  CHECK(text(label) == holds("x...x"));
  CHECK(label.ends_with("x12"));
}

TEST_CASE("the report of version 1 that was stored with its release still opens") {
  std::string explained =
      actors::explain(read_file(ACTORS_TEST_SOURCE_DIR "/tests/samples/report_v1.json"));
  CHECK(explained == read_file(ACTORS_TEST_SOURCE_DIR "/tests/samples/report_v1.txt"));
}

TEST_CASE("explain says what is wrong with a file that is no report") {
  std::string whole = read_file(ACTORS_TEST_SOURCE_DIR "/tests/samples/report_v1.json");
  auto changed = [&](const char* key, const json& value) {
    json report = json::parse(whole);
    report[key] = value;
    return report.dump();
  };
  CHECK_NOTHROW(actors::explain("\xef\xbb\xbf" + whole));
  CHECK_THROWS_WITH(actors::explain(whole.substr(0, 200)), holds("damaged: parse error at line"));
  CHECK_THROWS_WITH(actors::explain("[1, 2]"), holds("not a report"));
  CHECK_THROWS_WITH(actors::explain(std::string(100'000, '[')), holds("nests"));
  CHECK_THROWS_WITH(actors::explain(changed("version", 2)), holds("has version 2"));
  CHECK_THROWS_WITH(actors::explain(changed("histories", 7)), holds("damaged"));
}

TEST_CASE("the trace has every call of every rank, also when the job gets a verdict") {
  scratch_folder folder;
  actors::options options = job_of(3);
  options.trace = folder.path("trace.json");
  verdict_of(options, [](actors::communicator& world) {
    for (int call = 0; call < 200; ++call)
      world.barrier();
    slip(world);
  });

  std::map<std::string, int> phases;
  json trace = json::parse(read_file(*options.trace));
  for (const json& event : trace["traceEvents"]) {
    ++phases[event["ph"]];
    if (event["ph"] == "X")
      CHECK(event["args"]["outcome"] ==
            (event["name"] == "broadcast seed" ? "verdict" : "complete"));
    if (event["ph"] == "b")
      CHECK(event["args"]["label"] == "\"}],\\n\\ <b>\\x1b[31m é \\xff");
  }
  CHECK(phases == std::map<std::string, int>{{"M", 4}, {"X", 3 * 202}, {"b", 3}, {"e", 3}});
}

} // namespace
} // namespace saved_files
