#include "support/jobs.hpp"

#include <sstream>

namespace summaries {
namespace {

using namespace support;
using namespace std::chrono_literals;
using actors::communicator;

std::string rows_of(actors::options options, const world_body& body) {
  std::vector<std::string> summaries;
  options.summary = true;
  options.log = [&](actors::log_level /*level*/, std::string_view message) {
    summaries.emplace_back(message);
  };
  run_world(options, body);
  REQUIRE(summaries.size() == 1);
  return summaries.front().substr(summaries.front().find("longest\n  ") + 10);
}

TEST_CASE("the summary puts first the rank that kept the others waiting longest") {
  each_job({2, 7}, [](const actors::options& options) {
    int late = *options.ranks - 1;
    std::string rows = rows_of(options, [&](communicator& world) {
      if (world.rank() == late)
        outlast(500ms);
      std::vector<double> data(50'000, 1);
      world.all_reduce(data, actors::sum, "slow");
    });
    CHECK(rows.starts_with("rank " + std::to_string(late) + " "));
    CHECK(text(rows) == holds("\"slow\" at summary_test.cpp"));
  });
}

TEST_CASE("a wait for a queued request is put down to the rank that held up the one before") {
  std::string rows = rows_of(job_of(4), [](communicator& world) {
    if (world.rank() == 1)
      outlast(500ms);
    auto earlier = world.async().barrier("earlier");
    auto later = world.async().barrier("later");
    later.wait();
    earlier.wait();
  });
  CHECK(rows.starts_with("rank 1 "));
}

TEST_CASE("a long holdup does not hide a shorter one of the request behind it") {
  std::istringstream row{rows_of(job_of(2), [](communicator& world) {
    if (world.rank() == 1) {
      for (auto length : {800ms, 400ms}) {
        outlast(length);
        world.barrier();
      }
      return;
    }
    auto earlier = world.async().barrier();
    auto later = world.async().barrier();
    earlier.wait();
    later.wait();
  })};
  std::array<std::string, 5> words;
  for (std::string& each : words)
    row >> each;
  CHECK(words[1] == "1");
  CHECK(words[4] == "2");
}

TEST_CASE("a wait for a message is put down to its sender") {
  std::string rows = rows_of(job_of(3), [](communicator& world) {
    std::vector<int> data(4);
    if (world.rank() == 2) {
      outlast(500ms);
      world.send(data, 1);
    } else if (world.rank() == 1) {
      world.recv(data, 2);
    }
  });
  CHECK(rows.starts_with("rank 2 "));
  CHECK(text(rows) == holds("recv"));
}

} // namespace
} // namespace summaries
