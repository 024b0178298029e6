// Recovery from a failed rank. tests/cluster has the ranks that are lost.

#include "support/jobs.hpp"

#include <latch>

namespace shrinking {
namespace {

using namespace support;
using actors::communicator;
using actors::fault;

ranks members_of(const communicator& group) {
  return group.all_gather_value(group.world_rank(group.rank()));
}

void fail_on(int rank, const communicator& world) {
  if (world.rank() == rank)
    throw std::runtime_error{"out of memory"};
  CHECK(verdict_in([&] { world.barrier(); }).suspects() == ranks{rank});
}

TEST_CASE("the survivors of two failures carry on in their old order, and the job succeeds") {
  each_job({4, 11}, [](const actors::options& options) {
    std::atomic<int> finished = 0;
    run_world(options, [&](communicator& world) {
      fail_on(0, world);
      communicator survivors = world.shrink();
      CHECK(survivors.size() == world.size() - 1);
      CHECK(survivors.rank() == world.rank() - 1);
      CHECK(verdict_in([&] { world.barrier(); }).suspects() == ranks{0});
      if (world.rank() == 2)
        throw std::runtime_error{"a second fault"};
      CHECK(verdict_in([&] { survivors.barrier(); }).suspects() == ranks{2});
      communicator last = survivors.async().shrink("last").get();
      CHECK(last.name() == "last");
      ranks members = members_of(last);
      CHECK(ranks(members.begin(), members.begin() + 2) == ranks{1, 3});
      ranks data(100'000, 1);
      last.all_reduce(data, actors::sum);
      CHECK(data.back() == world.size() - 2);
      ++finished;
    });
    CHECK(finished == *options.ranks - 2);
  });
}

TEST_CASE("a survivor that returns instead of shrinking is left out") {
  run_world(job_of(4), [](communicator& world) {
    fail_on(3, world);
    if (world.rank() != 1)
      CHECK(members_of(world.shrink()) == ranks{0, 2});
  });
}

TEST_CASE("a survivor that computes on, unaware, is waited for") {
  std::latch shrinking{2};
  run_world(job_of(4), [&](communicator& world) {
    if (world.rank() == 2)
      shrinking.wait();
    fail_on(3, world);
    actors::result<communicator> pending = world.async().shrink();
    if (world.rank() != 2)
      shrinking.count_down();
    CHECK(members_of(pending.get()) == ranks{0, 1, 2});
  });
}

TEST_CASE("a survivor that never comes to the shrink is named") {
  actors::options options = job_of(4);
  options.timeout = std::chrono::seconds{1};
  std::latch judged{2};
  actors::group_error first = verdict_of(options, [&](communicator& world) {
    fail_on(3, world);
    if (world.rank() != 2) {
      actors::group_error late = verdict_in([&] { world.shrink(); });
      CHECK(late.kind() == fault::timeout);
      CHECK(late.suspects() == ranks{2});
      judged.count_down();
    }
    judged.wait();
  });
  CHECK(first.suspects() == ranks{3});
}

TEST_CASE("after a recovery, ranks are checked and blamed as before") {
  actors::group_error error = verdict_of(job_of(4), [](communicator& world) {
    fail_on(1, world);
    world.shrink().barrier(world.rank() == 3 ? "odd" : "");
  });
  CHECK(error.kind() == fault::mismatch);
  CHECK(error.suspects() == ranks{3});
}

TEST_CASE("a survivor that lets the old verdict out of its body has failed") {
  actors::group_error error = verdict_of(job_of(3), [](communicator& world) {
    fail_on(1, world);
    world.shrink().barrier();
    if (world.rank() == 2)
      world.barrier();
  });
  CHECK(error.kind() == fault::failed);
  CHECK(error.suspects() == ranks{2});
}

TEST_CASE("a rank that shrinks a sound communicator alone is out of step") {
  actors::group_error error = verdict_of(job_of(4), [](communicator& world) {
    world.rank() == 2 ? void(world.shrink()) : world.barrier();
  });
  CHECK(error.kind() == fault::deadlock);
  CHECK(error.suspects() == ranks{2});
}

} // namespace
} // namespace shrinking
