#include "support/jobs.hpp"

#include <latch>
#include <thread>

namespace lateness {
namespace {

using namespace support;
using namespace std::chrono_literals;
using actors::communicator;

TEST_CASE("a slow rank is named in a warning, with its last call, and the job goes on") {
  each_job({4}, [](actors::options options) {
    std::latch warned{1};
    std::string warning;
    options.warn_after = 300ms;
    options.log = [&](actors::log_level level, std::string_view message) {
      CHECK(level == actors::log_level::warning);
      if (warning.empty() && message.find("\"next\"") != std::string_view::npos &&
          message.starts_with("rank 2 ")) {
        warning = message;
        warned.count_down();
      }
    };
    run_world(options, [&](communicator& world) {
      world.barrier("loaded");
      if (world.rank() == 2)
        warned.wait();
      CHECK(world.all_reduce_value(1, actors::sum, "next") == 4);
    });
    CHECK(text(warning) == holds("rank 2 has kept others waiting for"));
    CHECK(text(warning) == holds("still running, after barrier \"loaded\""));
  });
}

TEST_CASE("a time-out names the rank at the end of the chain, not those stuck behind it") {
  each_job({4}, [](actors::options options) {
    options.timeout = 500ms;
    std::latch started{4};
    std::latch judged{3};
    actors::group_error error = verdict_of(options, [&](communicator& world) {
      started.arrive_and_wait();
      if (world.rank() == 3) {
        judged.wait();
        CHECK(verdict_in([&] { world.send(ranks{}, 2); }).kind() == actors::fault::timeout);
        return;
      }
      verdict_in([&] { world.recv_value<ranks>(world.rank() + 1); });
      judged.count_down();
    });
    CHECK(error.kind() == actors::fault::timeout);
    CHECK(error.suspects() == ranks{3});
  });
}

TEST_CASE("ranks that only test each other's requests time out instead of spinning for ever") {
  actors::options options = job_of(2);
  options.timeout = 300ms;
  actors::group_error error = verdict_of(options, [](communicator& world) {
    actors::request pending = world.async().recv_value<ranks>(1 - world.rank());
    while (!pending.test())
      std::this_thread::yield();
  });
  CHECK(error.kind() == actors::fault::timeout);
  CHECK(error.suspects() == ranks{0, 1});
  std::string report = error.what();
  CHECK(text(report) == holds("ranks 0-1 have waited for each other"));
  CHECK(std::ranges::count(report, '\n') == 3);
  CHECK(report.find("waiting on") == std::string::npos);
}

TEST_CASE("a rank that polls is not blamed alone for its ring, nor are those queued behind it") {
  actors::options options = job_of(4);
  options.timeout = 300ms;
  std::latch started{4};
  actors::group_error error = verdict_of(options, [&](communicator& world) {
    actors::request pending = world.async().recv_value<ranks>(std::abs(world.rank() - 1));
    started.arrive_and_wait();
    while (world.rank() == 0 && !pending.test())
      std::this_thread::yield();
    pending.wait();
  });
  CHECK(error.suspects() == ranks{0, 1});
}

TEST_CASE(
    "a time-out is about the request that a rank keeps testing, not one that it tested once") {
  actors::options options = job_of(3);
  options.timeout = 1500ms;
  std::latch judged{1};
  actors::group_error error = verdict_of(options, [&](communicator& world) {
    if (world.rank() == 0) {
      actors::request stop = world.async().recv_value<ranks>(1);
      actors::request data = world.async().recv_value<ranks>(2);
      CHECK_FALSE(stop.test());
      verdict_in([&] {
        while (!data.test())
          std::this_thread::yield();
      });
      judged.count_down();
    }
    judged.wait();
  });
  CHECK(error.suspects() == ranks{2});
}

TEST_CASE("a rank in a declared long phase is not late, nor are those that wait for it") {
  actors::options options = job_of(3);
  options.timeout = 1s;
  std::latch declared{1};
  ranks totals = actors::run(options, [&](actors::rank_context& self) {
    communicator& world = self.world();
    if (world.rank() == 0) {
      actors::phase preparing = self.long_phase();
      declared.count_down();
      outlast(1500ms);
    }
    declared.wait();
    if (world.rank() > 0)
      world.recv_value<ranks>(world.rank() - 1);
    if (world.rank() < 2)
      world.send(ranks{}, world.rank() + 1);
    return world.all_reduce_value(1, actors::sum);
  });
  CHECK(totals == ranks{3, 3, 3});
}

TEST_CASE("a long phase that overruns its allowance times out") {
  actors::options options = job_of(2);
  options.timeout = 100ms;
  std::latch judged{1};
  actors::group_error error = verdict_in([&] {
    actors::run(options, [&](actors::rank_context& self) {
      if (self.world().rank() == 1) {
        actors::phase preparing = self.long_phase(100ms);
        judged.wait();
        return;
      }
      verdict_in([&] { self.world().barrier(); });
      judged.count_down();
    });
  });
  CHECK(error.suspects() == ranks{1});
}

} // namespace
} // namespace lateness
