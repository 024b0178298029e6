#include "support/jobs.hpp"

#include <latch>

namespace requests {
namespace {

using namespace support;

TEST_CASE("a request returns before the others call, and matches their blocking form") {
  each_job({2, 3}, [](const actors::options& options) {
    std::latch started{1};
    run_world(options, [&](actors::communicator& world) {
      ranks data(100'000, 1);
      if (world.rank() == 0) {
        actors::request pending = world.async().all_reduce(data, actors::sum, std::string(80, 'x'));
        CHECK_FALSE(pending.test());
        started.count_down();
        pending.wait();
        CHECK(pending.test());
      } else {
        started.wait();
        world.all_reduce(data, actors::sum, std::string(80, 'x'));
      }
      CHECK((data == ranks(100'000, world.size())));
    });
  });
}

TEST_CASE("requests advance while their rank stays away from the library") {
  each_job({2, 3, 11}, [](const actors::options& options) {
    std::latch started{1};
    std::latch others_done{*options.ranks - 1};
    run_world(options, [&](actors::communicator& world) {
      ranks large(200'000, 1);
      ranks message(200'000, world.rank());
      auto start_all = [&] {
        std::vector<actors::request> all;
        all.push_back(world.async().all_reduce(large, actors::sum));
        all.push_back(world.async().barrier());
        all.push_back(world.async().all_reduce_value(1, actors::user_op{"plus", std::plus<>{}}));
        if (world.rank() < 2)
          all.push_back(world.rank() == 0 ? world.async().send(message, 1)
                                          : world.async().recv(message, 0));
        return all;
      };
      if (world.rank() == 0) {
        std::vector<actors::request> pending = start_all();
        started.count_down();
        others_done.wait();
        actors::wait_all(pending);
      } else {
        started.wait();
        actors::wait_all(start_all());
        others_done.count_down();
      }
      CHECK(large.back() == world.size());
      CHECK(message.back() == (world.rank() < 2 ? 0 : world.rank()));
    });
  });
}

TEST_CASE("many requests may be in flight, and be finished in any order") {
  run_everywhere({2, 5, 11}, [](actors::communicator& world) {
    actors::communicator other = world.duplicate();
    std::vector<actors::result<int>> totals;
    totals.reserve(100);
    for (int call = 0; call < 100; ++call)
      totals.push_back((call % 3 == 0 ? other : world).async().all_reduce_value(call, actors::sum));
    world.barrier();
    for (int call = 99; call >= 0; --call)
      CHECK(totals[call].get() == call * world.size());
    CHECK(text(refusal_of([&] { totals[0].get(); })) == holds("taken before"));
  });
}

TEST_CASE("a request keeps its own label, counts and operator") {
  each_job({3}, [](const actors::options& options) {
    std::latch started{1};
    run_world(options, [&](actors::communicator& world) {
      if (world.rank() != 0)
        started.wait();
      ranks in(3, 1);
      ranks out(1);
      actors::request pending = world.async().reduce_scatter_v(
          in, out, std::vector<std::size_t>(3, 1),
          actors::user_op{"offset sum",
                          [extra = ranks{10}](int a, int b) { return a + b + extra[0]; }},
          std::string(100, 'y'));
      if (world.rank() == 0)
        started.count_down();
      pending.wait();
      CHECK(out[0] == 23);
    });
  });
}

TEST_CASE("wait_any finishes the request that can complete, and each only once") {
  run_everywhere({2}, [](actors::communicator& world) {
    std::array<std::array<int, 1>, 2> data{{{5}, {6}}};
    if (world.rank() == 0) {
      world.send(data[1], 1, actors::tag{1});
      world.barrier();
      world.send(data[0], 1, actors::tag{0});
      return;
    }
    actors::request first = world.async().recv(data[0], 0, actors::tag{0});
    actors::request second = world.async().recv(data[1], 0, actors::tag{1});
    CHECK(actors::wait_any(first, second) == 1);
    world.barrier();
    CHECK(actors::wait_any(first, second) == 0);
    CHECK(text(refusal_of([&] { actors::wait_any(first, second); })) ==
          holds("no unfinished request"));
  });
}

TEST_CASE("two calls in flight may read the same memory, but not if one writes it") {
  run_everywhere({1, 3}, [](actors::communicator& world) {
    ranks in(8, 1);
    ranks out(8);
    ranks spare(8);
    actors::request first = world.async().all_reduce(in, out, actors::sum);
    actors::request second = world.async().all_reduce(in, spare, actors::max);
    CHECK(text(refusal_of([&] { world.async().broadcast(std::span{out}.last(1), 0).wait(); })) ==
          holds("shares memory with the unfinished all_reduce at request_test.cpp:"));
    CHECK(text(refusal_of([&] { world.all_reduce(in, actors::sum); })) == holds("shares memory"));
    CHECK(text(refusal_of([&] { world.send(out, 0); })) == holds("shares memory"));
    actors::wait_all(first, second);
    world.all_reduce(out, actors::sum);
    CHECK(out[0] == world.size() * world.size());
  });
}

TEST_CASE("a request dropped unfinished fails its rank, and a late peer writes nothing") {
  each_job({2, 3}, [](const actors::options& options) {
    std::latch dropped{1};
    actors::group_error error = verdict_of(options, [&](actors::communicator& world) {
      auto data = std::make_unique<ranks>(100'000, 1);
      if (world.rank() == 1) {
        {
          actors::request pending = world.async().all_reduce(*data, actors::sum, "lost");
        }
        data.reset();
        dropped.count_down();
        return;
      }
      dropped.wait();
      verdict_in([&] { world.all_reduce(*data, actors::sum, "lost"); });
      CHECK((*data == ranks(100'000, 1)));
    });
    CHECK(error.kind() == actors::fault::failed);
    CHECK(error.suspects() == ranks{1});
    CHECK(text(error.what()) == holds("dropped the unfinished request all_reduce(sum, i32[100000]) "
                                      "\"lost\" at request_test.cpp"));
  });
}

TEST_CASE("a request that was never waited for fails its rank even if the call completed") {
  actors::group_error error = verdict_of(job_of(1), [](actors::communicator& world) {
    actors::request pending = world.async().barrier();
  });
  CHECK(error.kind() == actors::fault::failed);
}

TEST_CASE("an exception that passes an unfinished request is what every rank is told") {
  each_job({3}, [](const actors::options& options) {
    actors::group_error error = verdict_of(options, [](actors::communicator& world) {
      ranks data(100'000);
      if (world.rank() == 2) {
        actors::request first = world.async().recv(data, 0);
        actors::request second = world.async().barrier();
        throw std::runtime_error{"the disk is full"};
      }
      CHECK(text(verdict_in([&] { world.recv(data, 2); }).what()) == holds("the disk is full"));
    });
    CHECK(error.suspects() == ranks{2});
    CHECK_THROWS_WITH(std::rethrow_exception(error.cause()), "the disk is full");
  });
}

TEST_CASE("a request that outlives its body fails the rank instead of hanging the job") {
  each_job({2}, [](const actors::options& options) {
    actors::request escaped;
    actors::group_error error = verdict_of(options, [&](actors::communicator& world) {
      if (world.rank() == 0)
        escaped = world.async().barrier();
      else
        world.recv_value<ranks>(0);
    });
    CHECK(error.kind() == actors::fault::failed);
    CHECK(error.suspects() == ranks{0});
    CHECK_THROWS_AS(escaped.wait(), actors::group_error);
  });
}

} // namespace
} // namespace requests
