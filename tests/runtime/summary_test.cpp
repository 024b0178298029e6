#include "support/jobs.hpp"

#include <latch>

namespace summaries {
namespace {

using namespace support;
using namespace std::chrono_literals;
using actors::communicator;

/// Runs a job in which one rank calls `dawdle()`, which returns once the others have been warned of
/// it. Returns the summary's first row.
std::string
first_row(actors::options options,
          const std::function<void(communicator&, const std::function<void()>& dawdle)>& body) {
  std::latch warned{1};
  std::atomic<bool> is_dawdling = false;
  std::vector<std::string> summaries;
  options.summary = true;
  options.warn_after = 400ms;
  options.log = [&](actors::log_level level, std::string_view message) {
    if (level == actors::log_level::info)
      summaries.emplace_back(message);
    else if (is_dawdling.exchange(false))
      warned.count_down();
  };
  run_world(options, [&](communicator& world) {
    world.barrier();
    body(world, [&] {
      is_dawdling = true;
      warned.wait();
    });
  });
  REQUIRE(summaries.size() == 1);
  std::string rows = summaries.front().substr(summaries.front().find("longest\n  ") + 10);
  return rows.substr(0, rows.find('\n'));
}

TEST_CASE("the summary puts first the rank that kept the others waiting longest") {
  each_job({2, 7}, [](const actors::options& options) {
    int late = *options.ranks - 1;
    std::string row = first_row(options, [&](communicator& world, const auto& dawdle) {
      if (world.rank() == late)
        dawdle();
      std::vector<double> data(50'000, 1);
      world.all_reduce(data, actors::sum, "slow");
    });
    CHECK(row.starts_with("rank " + std::to_string(late) + " "));
    CHECK(text(row) == holds("\"slow\" at summary_test.cpp"));
  });
}

TEST_CASE("a wait for a queued request is put down to the rank that held up the one before") {
  std::string row = first_row(job_of(4), [](communicator& world, const auto& dawdle) {
    if (world.rank() == 1)
      dawdle();
    auto earlier = world.async().barrier("earlier");
    auto later = world.async().barrier("later");
    later.wait();
    earlier.wait();
  });
  CHECK(row.starts_with("rank 1 "));
}

TEST_CASE("a wait for a message is put down to its sender") {
  std::string row = first_row(job_of(3), [](communicator& world, const auto& dawdle) {
    std::vector<int> data(4);
    if (world.rank() == 2) {
      dawdle();
      world.send(data, 1);
    } else if (world.rank() == 1) {
      world.recv(data, 2);
    }
  });
  CHECK(row.starts_with("rank 2 "));
  CHECK(text(row) == holds("recv"));
}

} // namespace
} // namespace summaries
