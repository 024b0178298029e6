#include "support/jobs.hpp"

#include <latch>
#include <thread>

namespace groups {
namespace {

using namespace support;
using actors::rank_context;

int total_of_ones(rank_context& self) {
  return self.world().all_reduce_value(1, actors::sum);
}

TEST_CASE("a group keeps its ranks' state and communicators from task to task") {
  each_job({1, 4}, [](const actors::options& options) {
    actors::group group{options};
    group.submit([](rank_context& self) {
      self.state<int>(self.world().rank() + 1);
      self.state<actors::communicator>(self.world().duplicate());
    });
    auto doubled = group.submit([](rank_context& self) -> actors::task<> {
      self.state<int>() *= 2;
      co_await self.state<actors::communicator>().async().barrier();
    });
    auto totals = group.submit([only_movable = std::make_unique<int>(100)](rank_context& self) {
      return *only_movable +
             self.state<actors::communicator>().all_reduce_value(self.state<int>(), actors::sum);
    });
    int size = group.size();
    CHECK(totals.get() == ranks(size, 100 + size * (size + 1)));
    CHECK_NOTHROW(doubled.get());
  });
}

TEST_CASE("tasks from many threads reach all ranks in one order") {
  actors::group group{job_of(3)};
  std::array<std::jthread, 4> clients;
  for (int client = 0; client < 4; ++client) {
    clients[client] = std::jthread{[&group, client] {
      for (int task = 100 * client; task < 100 * client + 50; ++task) {
        auto totals = group.submit([task](rank_context& self) {
          return self.world().all_reduce_value(task, actors::sum, std::to_string(task));
        });
        CHECK(totals.get() == ranks(3, 3 * task));
      }
    }};
  }
}

TEST_CASE("a verdict stays with its group, and leaves another alone") {
  actors::group broken{job_of(3)};
  actors::group healthy{job_of(2)};
  auto first = broken.submit([](rank_context& self) {
    if (self.world().rank() != 1)
      self.world().barrier();
  });
  auto later = broken.submit(total_of_ones);
  CHECK(verdict_in([&] { first.get(); }).kind() == actors::fault::departed);
  CHECK(verdict_in([&] { later.get(); }).suspects() == ranks{1});
  CHECK(healthy.submit(total_of_ones).get() == ranks{2, 2});
}

TEST_CASE("cancelling releases ranks that wait in calls, and answers every task") {
  each_job({3}, [](const actors::options& options) {
    std::latch started{3};
    std::latch released{2};
    actors::group group{options};
    auto running = group.submit([&](rank_context& self) {
      started.count_down();
      if (self.world().rank() == 0) {
        released.wait();
        return;
      }
      CHECK_THROWS_AS(self.world().barrier(), actors::cancelled_error);
      released.count_down();
    });
    auto queued = group.submit(total_of_ones);
    started.wait();
    group.cancel();
    CHECK_THROWS_AS(running.get(), actors::cancelled_error);
    CHECK_THROWS_AS(queued.get(), actors::cancelled_error);
    CHECK_THROWS_AS(group.submit(total_of_ones).get(), actors::cancelled_error);
  });
}

TEST_CASE("destroying a group ends ranks that would make calls for ever") {
  each_job({2, 5}, [](const actors::options& options) {
    std::latch started{*options.ranks};
    std::future<void> endless;
    {
      actors::group group{options};
      endless = group.submit([&](rank_context& self) {
        started.count_down();
        for (actors::communicator latest = self.world();;)
          latest = latest.duplicate();
      });
      started.wait();
    }
    CHECK_THROWS_AS(endless.get(), actors::cancelled_error);
  });
}

} // namespace
} // namespace groups
