#include "support/jobs.hpp"

#include <thread>

namespace inbox_verdicts {
namespace {

using namespace std::chrono_literals;
using namespace support;

struct visit {
  int vertex;
};

using search_inbox = actors::inbox<visit, int>;

/// Checks the verdict on `body` on each transport.
void expect(int size, actors::fault kind, const ranks& suspects,
            std::initializer_list<const char*> parts, const world_body& body) {
  each_job({size}, [&](const actors::options& options) {
    actors::group_error error = verdict_of(options, body);
    INFO(text(error.what()));
    CHECK(error.kind() == kind);
    CHECK(error.suspects() == suspects);
    for (const char* part : parts)
      CHECK(text(error.what()) == holds(part));
  });
}

search_inbox opened(actors::communicator& world, actors::inbox_limits limits = {}) {
  search_inbox box{world, limits, "search"};
  box.on([](visit /*message*/) {});
  box.on([](int number) { return number; });
  return box;
}

TEST_CASE("a rank that lists other types for an inbox is the only suspect") {
  expect(3, actors::fault::mismatch, {1}, {"message types", "visit, i32", "inbox(i32)"},
         [](actors::communicator& world) {
           if (world.rank() == 1)
             actors::inbox<int>{world, "search"}.until_quiet();
           else
             opened(world).until_quiet();
         });
}

TEST_CASE("a rank that skips until_quiet is named with what it has not handled") {
  for (bool returns : {false, true})
    expect(3, returns ? actors::fault::departed : actors::fault::mismatch, {2},
           {"until_quiet", "rank 2 has not handled 5 ", "visit from rank 0 in inbox \"search\""},
           [&](actors::communicator& world) {
             search_inbox box = opened(world);
             for (int each = 0; world.rank() == 0 && each < 5; ++each)
               box.send(2, visit{each});
             if (world.rank() != 2)
               box.until_quiet();
             if (!returns)
               world.barrier();
           });
}

TEST_CASE("a handler that throws fails its rank") {
  expect(3, actors::fault::failed, {1},
         {"no vertex 2, in the handler for the ", "visit from rank 2", "has not handled 3 "},
         [](actors::communicator& world) {
           search_inbox box = opened(world);
           box.on([](visit message) {
             if (message.vertex == 2)
               throw std::out_of_range{"no vertex 2"};
           });
           for (int each = 0; world.rank() == 2 && each < 5; ++each)
             box.send(1, visit{each});
           box.until_quiet();
         });
}

TEST_CASE("a missing handler fails its rank, also for ranks that only poll") {
  expect(2, actors::fault::failed, {0}, {"no handler for the i32 from rank 1"},
         [](actors::communicator& world) {
           search_inbox box{world};
           if (world.rank() == 1)
             box.send(0, 4);
           for (;;)
             box.poll();
         });
}

TEST_CASE("an ask to a rank that waits in a collective is a deadlock") {
  expect(3, actors::fault::deadlock, {0, 1}, {"inbox.ask(i32, to 1)", "barrier"},
         [](actors::communicator& world) {
           search_inbox box = opened(world);
           if (world.rank() == 0)
             box.ask<int>(1, 4).get();
           world.barrier();
         });
}

TEST_CASE("handlers that ask each other are a deadlock") {
  expect(2, actors::fault::deadlock, {0, 1}, {"inbox.ask(i32, to 1)", "inbox.ask(i32, to 0)"},
         [](actors::communicator& world) {
           search_inbox box = opened(world);
           box.on([&](visit /*message*/) { box.ask<int>(1 - world.rank(), 4).get(); });
           box.send(world.rank(), visit{});
           world.barrier();
           box.until_quiet();
         });
}

TEST_CASE("an ask for another type than the handler returns is a mismatch") {
  expect(2, actors::fault::mismatch, {0, 1}, {"the ask is for f64, and the handler returns i32"},
         [](actors::communicator& world) {
           search_inbox box = opened(world);
           if (world.rank() == 0)
             box.ask<double>(1, 4).get();
           box.until_quiet();
         });
}

TEST_CASE("an ask to a rank that has dropped its inbox is a departure") {
  expect(2, actors::fault::departed, {0, 1}, {"rank 1 has dropped its inbox", "i32 from rank 0"},
         [](actors::communicator& world) {
           if (search_inbox box = opened(world); world.rank() == 0)
             box.ask<int>(1, 4).get();
           world.barrier();
         });
}

TEST_CASE("messages that are left when an inbox is dropped are reported") {
  expect(3, actors::fault::departed, {0, 2},
         {"dropped with messages left", "rank 2 has not handled 3 ", "visit from rank 0"},
         [](actors::communicator& world) {
           search_inbox box = opened(world);
           box.send(2, visit{});
           box.until_quiet();
           for (int each = 0; world.rank() == 0 && each < 3; ++each)
             box.send(2, visit{each});
         });
}

TEST_CASE("a send that waits for room at a rank in a collective is a deadlock") {
  expect(2, actors::fault::deadlock, {0, 1}, {"inbox.send(", "barrier", "rank 1 has not handled"},
         [](actors::communicator& world) {
           search_inbox box = opened(world, {.window = 1000});
           for (int each = 0; world.rank() == 0 && each < 100'000; ++each)
             box.send(1, visit{each});
           world.barrier();
         });
}

TEST_CASE("handlers that send without end fail at the overflow limit") {
  expect(1, actors::fault::failed, {0}, {"overflow limit of 200000 bytes", "visit to rank 0"},
         [](actors::communicator& world) {
           search_inbox box = opened(world, {.window = 1000, .overflow = 200'000});
           box.on([&](visit message) {
             box.send(0, message);
             box.send(0, message);
           });
           box.send(0, visit{});
           box.until_quiet();
         });
}

TEST_CASE("inboxes that are dropped with all handled need no until_quiet, however many") {
  run_everywhere({2}, [](actors::communicator& world) {
    for (int round = 0; round < 70; ++round) {
      search_inbox box = opened(world);
      if (world.rank() == 0)
        CHECK(box.ask<int>(1, round).get() == round);
      while (world.rank() == 1 && box.poll() == 0) {
      }
      if (round == 0)
        for (int more = 0; more < 70; ++more)
          if (search_inbox own = opened(world); world.rank() == 1)
            own.ask<int>(1, more).get();
    }
  });
}

TEST_CASE("a rank is not late while it works through its messages, but is in a stuck handler") {
  actors::options options = job_of(3);
  options.timeout = 500ms;
  std::atomic<bool> is_judged = false;
  actors::group_error error = verdict_of(options, [&](actors::communicator& world) {
    search_inbox box = opened(world);
    int handled = 0;
    box.on([&](visit /*message*/) {
      std::this_thread::sleep_for(10ms); // The handler's work.
      ++handled;
    });
    box.on([&](int /*number*/) { is_judged.wait(false); });
    for (int each = 0; world.rank() == 0 && each < 100; ++each)
      box.send(1, visit{});
    box.until_quiet();
    CHECK(handled == (world.rank() == 1 ? 100 : 0));
    if (world.rank() == 0)
      box.send(2, 0);
    try {
      box.until_quiet("stuck");
    } catch (const actors::group_error&) {
      is_judged = true;
      is_judged.notify_all();
      throw;
    }
  });
  CHECK(error.kind() == actors::fault::timeout);
  CHECK(error.suspects() == ranks{2});
  CHECK(text(error.what()) == holds("search: stuck"));
}

TEST_CASE("a coroutine that asks before a slow rank has opened the inbox is not deadlocked") {
  actors::options options = job_of(3);
  options.warn_after = 700ms;
  std::atomic<bool> is_warned = false;
  options.log = [&](actors::log_level /*level*/, std::string_view message) {
    if (message.starts_with("rank 2 ")) {
      is_warned = true;
      is_warned.notify_all();
    }
  };
  auto body = [&](actors::rank_context& self) -> actors::task<> {
    int me = self.world().rank();
    if (me == 2)
      is_warned.wait(false);
    search_inbox box = opened(self.world());
    if (me == 0)
      co_await box.ask<int>(1, 4);
    co_await box.async().until_quiet();
  };
  CHECK_NOTHROW(actors::run(options, body));
}

TEST_CASE("a coroutine that drops an inbox without having awaited its opening always fails") {
  for (bool awaits : {false, true}) {
    auto body = [&](actors::rank_context& self) -> actors::task<> {
      search_inbox box = opened(self.world());
      if (awaits)
        co_await self.world().async().barrier();
    };
    if (awaits)
      CHECK_NOTHROW(actors::run(job_of(1), body));
    else
      CHECK(verdict_in([&] { actors::run(job_of(1), body); }).kind() == actors::fault::failed);
  }
}

TEST_CASE("no handler runs after one has dropped the inbox") {
  for (bool polls : {false, true})
    expect(1, polls ? actors::fault::departed : actors::fault::failed, {0},
           {polls ? "has not handled 3 " : "it dropped inbox \"search\" during until_quiet"},
           [&](actors::communicator& world) {
             std::optional<search_inbox> box = opened(world);
             box->on([&](visit message) {
               CHECK(box.has_value());
               if (message.vertex == 2)
                 box.reset();
             });
             for (int each = 0; each < 6; ++each)
               box->send(0, visit{each});
             polls ? void(box->poll()) : box->until_quiet();
           });
}

TEST_CASE("an inbox whose handler has thrown another communicator's verdict throws it again") {
  expect(2, actors::fault::mismatch, {0, 1}, {"\"other\""}, [](actors::communicator& world) {
    search_inbox box = opened(world);
    actors::communicator other = world.duplicate("other");
    actors::group_error foreign = verdict_in([&] { other.barrier(std::to_string(world.rank())); });
    box.on([&](visit /*message*/) { throw actors::group_error{foreign}; });
    box.send(world.rank(), visit{});
    CHECK_THROWS_AS(box.poll(), actors::group_error);
    box.until_quiet();
  });
}

TEST_CASE("a verdict ends asks whose replies are on their way") {
  run_everywhere({3}, [](actors::communicator& world) {
    verdict_in([&] {
      actors::inbox<int> box{world};
      box.on([](int /*number*/) { return std::string(4U << 20U, 'x'); });
      if (world.rank() == 2) {
        box.ask<std::string>(0, 0).get();
        throw std::runtime_error{"broken"};
      }
      for (;;) {
        actors::result<std::string> reply = box.ask<std::string>(1 - world.rank(), 0);
        actors::result<std::string> second = box.ask<std::string>(1 - world.rank(), 0);
        actors::wait_all(reply, second);
      }
    });
    CHECK(world.shrink().size() == 2);
  });
}

TEST_CASE("the survivors of a failed handler go on with a new inbox") {
  run_everywhere({3}, [](actors::communicator& world) {
    actors::group_error error = verdict_in([&] {
      search_inbox box = opened(world);
      box.on([](visit /*message*/) { throw std::runtime_error{"broken"}; });
      for (int each = 0; each < 50'000; ++each)
        box.send(2, visit{});
      box.until_quiet();
    });
    if (world.rank() == 2)
      throw actors::group_error{error};
    actors::communicator survivors = world.shrink();
    search_inbox box = opened(survivors);
    CHECK(box.ask<int>(1 - survivors.rank(), 5).get() == 5);
    box.until_quiet();
  });
}

} // namespace
} // namespace inbox_verdicts
