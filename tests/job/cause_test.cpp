// The report shows the first cause, whatever follows from it.

#include "support/jobs.hpp"

#include <latch>
#include <span>

namespace causes {
namespace {

using namespace support;
using actors::communicator;

struct at_scope_end {
  std::function<void()> action;
  ~at_scope_end() { action(); }
};

void check_blames_exception(const actors::group_error& error) {
  CHECK(error.kind() == actors::fault::failed);
  CHECK(error.suspects() == ranks{1});
  CHECK(text(error.what()) == holds("cannot open the mesh"));
}

TEST_CASE("an exception whose unwinding makes a call is reported as that exception") {
  const std::vector<world_body> closings{
      [](communicator& world) { world.barrier("close"); },
      [](communicator& world) { world.all_reduce_value(1.0, actors::max); },
      [](communicator& world) { world.all_gather_value(std::vector<std::string>{"log"}); },
      [](communicator& world) { world.async().barrier().wait(); },
      [](communicator& world) { world.recv_value<int>((world.rank() + 1) % world.size()); }};
  each_job({3}, [&](const actors::options& options) {
    for (const world_body& close : closings) {
      check_blames_exception(verdict_of(options, [&](communicator& world) {
        at_scope_end file{[&] { close(world); }};
        if (world.rank() == 1)
          throw std::runtime_error{"cannot open the mesh"};
        world.all_reduce_value(1, actors::sum, "step");
      }));
    }
  });
}

TEST_CASE("such an exception is also the cause when the others have returned") {
  check_blames_exception(verdict_of(job_of(2), [](communicator& world) {
    if (world.rank() == 0)
      return;
    at_scope_end file{[&] { world.barrier(); }};
    throw std::runtime_error{"cannot open the mesh"};
  }));
}

TEST_CASE("ranks that unwind through the same call are not accused") {
  run_world(job_of(3), [](communicator& world) {
    int total = 0;
    auto give_up = [&] {
      at_scope_end file{[&] { total = world.all_reduce_value(1, actors::sum); }};
      throw std::range_error{"try again"};
    };
    CHECK_THROWS_AS(give_up(), std::range_error);
    CHECK(total == 3);
  });
}

TEST_CASE("a destructor that catches verdicts is thrown any other kind") {
  std::atomic<int> caught = 0;
  actors::group_error error = verdict_of(job_of(3), [&](communicator& world) {
    at_scope_end commit{[&] {
      try {
        world.barrier("all written");
      } catch (const actors::group_error&) {
        ++caught;
      }
    }};
    world.barrier(world.rank() == 1 ? "odd" : "step");
  });
  CHECK(error.kind() == actors::fault::mismatch);
  CHECK(caught == 3);
}

TEST_CASE("a destructor that repeats a call until it succeeds gets the verdict in the end") {
  actors::group_error error = verdict_of(job_of(2), [](communicator& world) {
    if (world.rank() == 0)
      return;
    at_scope_end drain{[&] {
      verdict_in([&] {
        for (;;)
          world.barrier();
      });
    }};
    throw std::runtime_error{"cannot open the mesh"};
  });
  CHECK(error.kind() == actors::fault::failed);
  CHECK(error.suspects() == ranks{1});
}

TEST_CASE("a rank's error is logged while another computes on") {
  actors::options options = job_of(2);
  std::latch shown{1};
  options.log = [&](actors::log_level /*level*/, std::string_view message) {
    if (message.find("cannot open the mesh") != std::string_view::npos)
      shown.count_down();
  };
  check_blames_exception(verdict_of(options, [&](communicator& world) {
    if (world.rank() == 1)
      throw std::runtime_error{"cannot open the mesh"};
    shown.wait();
  }));
}

TEST_CASE("a null pointer with a count is refused wherever the rank would use it") {
  run_world(job_of(2), [](communicator& world) {
    std::span<int> null{static_cast<int*>(nullptr), 2};
    std::span<const std::size_t> no_counts{static_cast<std::size_t*>(nullptr), 2};
    ranks two(2);
    ranks four(4);
    for (const std::function<void()>& call : std::vector<std::function<void()>>{
             [&] { world.all_reduce(null, actors::sum); }, [&] { world.broadcast(null, 0); },
             [&] { world.all_gather(null, four); }, [&] { world.all_to_all(two, null); },
             [&] { world.send(null, 0); }, [&] { world.async().recv(null, 0).wait(); },
             [&] { world.all_to_all_v(two, no_counts, four, no_counts); }})
      CHECK(text(refusal_of(call)) == holds("a null pointer"));

    world.send(null, actors::no_rank);
    world.all_reduce(std::span<int>{}, actors::sum);
    world.reduce(ranks{1, 2}, world.rank() == 0 ? std::span{two} : null, actors::sum, 0);
    CHECK(two == (world.rank() == 0 ? ranks{2, 4} : ranks{0, 0}));
  });
}

} // namespace
} // namespace causes
