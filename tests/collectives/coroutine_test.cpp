#include "support/jobs.hpp"

namespace coroutines {
namespace {

using namespace support;

actors::task<int> total_of(actors::communicator& world, int value) {
  co_return co_await world.async().all_reduce_value(value, actors::sum);
}

actors::task<int> at_once(int value) {
  if (value < 0)
    throw std::domain_error{"negative"};
  co_return value;
}

TEST_CASE("coroutine ranks make every kind of call, in nested tasks") {
  each_job({1, 2, 20}, [](const actors::options& options) {
    ranks totals = actors::run(options, [](actors::rank_context& self) -> actors::task<int> {
      actors::communicator& world = self.world();
      ranks large(100'000, 1);
      co_await world.async().all_reduce(large, actors::sum, "large");
      actors::communicator half = co_await world.async().split(world.rank() % 2, 0);
      ranks received(large.size());
      co_await half.async().send_recv(large, (half.rank() + 1) % half.size(), received,
                                      (half.rank() + half.size() - 1) % half.size());
      int total = 0;
      for (int round = 0; round < 20; ++round)
        total += co_await total_of(world, received.back());
      co_return total;
    });
    int size = *options.ranks;
    CHECK(totals == ranks(size, 20 * size * size));
  });
}

TEST_CASE("tasks carry exceptions, and a long loop of them does not grow the stack") {
  actors::run(job_of(1), [](actors::rank_context& /*self*/) -> actors::task<> {
    std::int64_t total = 0;
    for (int round = 0; round < 300'000; ++round)
      total += co_await at_once(1);
    CHECK(total == 300'000);
    std::string caught;
    try {
      co_await at_once(-1);
    } catch (const std::domain_error& error) {
      caught = error.what();
    }
    CHECK(caught == "negative");
  });
}

TEST_CASE("a blocking call in a coroutine is a usage_error") {
  actors::run(job_of(2), [](actors::rank_context& self) -> actors::task<> {
    CHECK(text(refusal_of([&] { self.world().barrier(); })) == holds("co_await"));
    actors::request pending = self.world().async().barrier();
    CHECK(text(refusal_of([&] { pending.wait(); })) == holds("co_await"));
    co_await pending;
  });
}

/// Rank 3 of 12 does `odd` instead of a barrier.
actors::group_error verdict_on(actors::options options,
                               const std::function<actors::task<>(actors::communicator&)>& odd) {
  options.ranks = 12;
  return verdict_in([&] {
    actors::run(options, [&](actors::rank_context& self) -> actors::task<> {
      if (self.world().rank() == 3)
        co_await odd(self.world());
      else
        co_await self.world().async().barrier();
    });
  });
}

TEST_CASE("coroutine ranks get the same verdicts") {
  each_job({12}, [](const actors::options& options) {
    actors::group_error mismatch =
        verdict_on(options, [](auto& world) -> actors::task<> { co_await total_of(world, 1); });
    CHECK(mismatch.kind() == actors::fault::mismatch);
    CHECK(mismatch.suspects() == ranks{3});
    actors::group_error departed = verdict_on(options, [](auto&) -> actors::task<> { co_return; });
    CHECK(departed.kind() == actors::fault::departed);
    CHECK(departed.suspects() == ranks{3});
    actors::group_error failed =
        verdict_on(options, [](auto&) -> actors::task<> { co_await at_once(-1); });
    CHECK(failed.kind() == actors::fault::failed);
    CHECK(failed.suspects() == ranks{3});
    actors::group_error deadlock =
        verdict_on(options, [](actors::communicator& world) -> actors::task<> {
          co_await world.async().recv_value<ranks>(0);
        });
    CHECK(deadlock.kind() == actors::fault::deadlock);
    CHECK(deadlock.suspects() == ranks{0, 3});
  });
}

TEST_CASE("coroutines that all drop a request get a verdict, though they occupy every worker") {
  each_job({2, 12}, [](const actors::options& options) {
    actors::group_error error = verdict_in([&] {
      actors::run(options, [](actors::rank_context& self) -> actors::task<> {
        ranks data(100'000);
        co_await self.world().async().barrier();
        actors::request dropped = self.world().async().all_reduce(data, actors::sum);
      });
    });
    CHECK(error.kind() == actors::fault::failed);
  });
}

} // namespace
} // namespace coroutines
