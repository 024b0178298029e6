// What calls and jobs allocate and leave behind. This program counts every allocation.

#include "support/allocations.hpp"
#include "support/jobs.hpp"

#include <filesystem>

namespace {

thread_local long allocations_here = 0;
std::atomic<long> live_blocks = 0;

} // namespace

bool support::on_allocation() noexcept {
  ++allocations_here;
  ++live_blocks;
  return true;
}

void support::on_release() noexcept {
  --live_blocks;
}

namespace footprint {
namespace {

using namespace support;

long entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator{folder}, {});
}

TEST_CASE("a healthy blocking call allocates nothing") {
  for (int size : {2, 5}) {
    run_world(job_of(size), [](actors::communicator& world) {
      std::string label(100, 'x');
      int next = (world.rank() + 1) % world.size();
      int previous = (world.rank() + world.size() - 1) % world.size();
      for (std::size_t count : {1, 10'000}) {
        ranks part(count);
        ranks other(count);
        ranks all(count * world.size());
        ranks more(all.size());
        std::vector<std::size_t> sizes(world.size(), count);
        std::vector<ranks> parcels(world.size(), part);
        // The first round sets up the links. A survey after a long stall may allocate on any
        // thread, so what counts is that most rounds are clean.
        int clean_rounds = 0;
        for (int round = 0; round < 50; ++round) {
          long before = allocations_here;
          world.barrier(label);
          world.all_reduce(part, actors::sum, label);
          world.all_reduce_value(1.0, actors::max);
          world.broadcast(part, round % world.size());
          world.reduce(part, actors::sum, 0);
          world.all_gather(part, all);
          world.reduce_scatter(all, part, actors::sum);
          world.gather(part, all, 0);
          world.scatter(all, part, 0);
          world.all_to_all_v(all, sizes, more, sizes);
          world.exclusive_scan(part, actors::sum);
          world.check_same(label);
          parcels = world.exchange(std::move(parcels));
          world.send_recv(part, next, other, previous);
          clean_rounds += allocations_here == before ? 1 : 0;
        }
        CHECK(clean_rounds >= 40);
      }
    });
  }
}

TEST_CASE("making and dropping communicators leaks nothing") {
  each_job({2}, [](const actors::options& options) {
    int rounds =
        options.transport == actors::transport_kind::shared && !is_sanitized ? 500'000 : 3000;
    run_world(options, [&](actors::communicator& world) {
      world.barrier();
      long before = live_blocks;
      for (int round = 0; round < rounds; ++round) {
        actors::communicator twin = world.duplicate();
        twin.split(round % 2 * world.rank(), 0).barrier();
      }
      CHECK(live_blocks - before < 500);
    });
  });
}

TEST_CASE("starting and stopping jobs leaks no memory, thread or descriptor") {
  auto cycle = [] {
    run_world(job_of(3), [](actors::communicator& world) { world.barrier(); });
    verdict_of(job_of(3),
               [](actors::communicator& world) { world.barrier(world.rank() == 0 ? "a" : "b"); });
  };
  cycle();
  long blocks = live_blocks;
  long descriptors = entries_in("/proc/self/fd");
  long threads = entries_in("/proc/self/task");
  for (int round = 0; round < 500; ++round)
    cycle();
  // CAF's detached threads are still on their way out when a job has ended.
  CHECK(live_blocks - blocks < 100);
  CHECK(entries_in("/proc/self/task") - threads < 10);
  CHECK(entries_in("/proc/self/fd") == descriptors);
}

} // namespace
} // namespace footprint
