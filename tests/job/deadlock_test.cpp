#include "support/jobs.hpp"

#include <latch>

namespace deadlocks {
namespace {

using namespace support;
using actors::communicator;
using actors::fault;

TEST_CASE(
    "two overlapping communicators used in opposite orders deadlock, with the cycle printed") {
  each_job({4}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](communicator& world) {
      int me = world.rank();
      communicator left = world.split(me < 3 ? 0 : actors::no_color, 0, "left");
      communicator right = world.split(me > 0 ? 0 : actors::no_color, 0, "right");
      for (const communicator& each : me == 2 ? std::array{right, left} : std::array{left, right})
        if (each)
          CHECK(verdict_in([&] { each.barrier(); }).kind() == fault::deadlock);
    });
    // Rank 2 is alone in missing "left"; on "right" it is rank 1 that the majority waits for.
    CHECK(error.suspects() == ranks{1, 2});
    CHECK(text(error.what()) == holds("rank 1 waits for rank 2  in barrier on \"left[0]\""));
    CHECK(text(error.what()) == holds("rank 2 waits for rank 1  in barrier on \"right[0]\""));
  });
}

TEST_CASE("two ranks that both send first deadlock at every size") {
  each_job({2}, [](const actors::options& options) {
    for (std::size_t count : {0, 1, 1000, 1'000'000}) {
      actors::group_error error = verdict_of(options, [&](communicator& world) {
        ranks data(count);
        world.send(data, 1 - world.rank());
        world.recv(data, 1 - world.rank());
      });
      CHECK(error.kind() == fault::deadlock);
      CHECK(error.suspects() == ranks{0, 1});
    }
  });
}

TEST_CASE("a blocking send to oneself is a cycle of one") {
  actors::group_error error =
      verdict_of(job_of(1), [](communicator& world) { world.send(ranks(1), 0); });
  CHECK(text(error.what()) == holds("rank 0 waits for rank 0"));
}

TEST_CASE("a cycle through a receive, a collective and a request is found") {
  each_job({3}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](communicator& world) {
      ranks data(1);
      if (world.rank() == 0)
        world.recv(data, 1);
      actors::request pending = world.async().barrier();
      pending.wait();
      if (world.rank() == 1)
        world.send(data, 0);
    });
    CHECK(error.kind() == fault::deadlock);
    CHECK(error.suspects() == ranks{0, 1});
  });
}

TEST_CASE("a deadlock is found while other ranks run, and those behind it are not suspects") {
  each_job({4}, [](const actors::options& options) {
    std::latch judged{1};
    actors::group_error error = verdict_of(options, [&](communicator& world) {
      if (world.rank() == 3) {
        judged.wait();
        return;
      }
      verdict_in([&] { world.recv_value<ranks>(world.rank() == 1 ? 2 : 1); });
      if (world.rank() == 0)
        judged.count_down();
    });
    CHECK(error.kind() == fault::deadlock);
    CHECK(error.suspects() == ranks{1, 2});
  });
}

TEST_CASE("wait_all deadlocks on one request while another could still complete") {
  std::latch judged{1};
  actors::group_error error = verdict_of(job_of(3), [&](communicator& world) {
    if (world.rank() == 2) {
      judged.wait();
    } else if (world.rank() == 1) {
      verdict_in([&] { world.recv_value<ranks>(0); });
      judged.count_down();
    } else {
      actors::request slow = world.async().recv_value<ranks>(2);
      actors::request circular = world.async().recv_value<ranks>(1);
      actors::wait_all(slow, circular);
    }
  });
  CHECK(error.suspects() == ranks{0, 1});
}

/// Options under which `surveyed` opens once the supervisor has looked at a long wait and let it
/// be.
actors::options watched(actors::options options, std::latch& surveyed) {
  options.warn_after = std::chrono::milliseconds{50};
  options.log = [&surveyed](actors::log_level /*level*/, std::string_view /*message*/) {
    if (!surveyed.try_wait())
      surveyed.count_down();
  };
  return options;
}

TEST_CASE("wait_any is no deadlock while one of its requests can complete") {
  each_job({3}, [](const actors::options& options) {
    std::latch surveyed{1};
    run_world(watched(options, surveyed), [&](communicator& world) {
      if (world.rank() == 2) {
        surveyed.wait();
        world.send(ranks{2}, 0);
      } else if (world.rank() == 1) {
        world.send(world.recv_value<ranks>(0), 0);
      } else {
        actors::result<ranks> circular = world.async().recv_value<ranks>(1);
        actors::result<ranks> slow = world.async().recv_value<ranks>(2);
        CHECK(actors::wait_any(circular, slow) == 1);
        world.send(slow.get(), 1);
        CHECK(circular.get() == ranks{2});
      }
    });
  });
}

TEST_CASE("a cycle of requests is no deadlock while a rank on it is not waiting") {
  each_job({2}, [](const actors::options& options) {
    std::latch surveyed{1};
    run_world(watched(options, surveyed), [&](communicator& world) {
      if (world.rank() == 0) {
        world.send(world.recv_value<ranks>(1), 1);
        return;
      }
      actors::result<ranks> echo = world.async().recv_value<ranks>(0);
      surveyed.wait();
      world.send(ranks{5}, 0);
      CHECK(echo.get() == ranks{5});
    });
  });
}

} // namespace
} // namespace deadlocks
