#include "machine.hpp"

#include "comparison.hpp"
#include "loop.hpp"

#include <actors/actors.hpp>

#include <atomic>
#include <chrono>
#include <cstring>
#include <ctime>
#include <thread>

#include <sched.h>

namespace bench {

namespace {

template <class Work>
double median_seconds(Work work) {
  constexpr int repeats = 9;
  std::vector<double> times;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return median(std::move(times));
}

/// Keeps this thread to the usable core of that number.
void stay_on_core(int number) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  for (int core = 0; core < CPU_SETSIZE; ++core)
    if (CPU_ISSET(core, &cores) && number-- != 0)
      CPU_CLR(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

/// Copies through a volatile pointer, so that an unread copy is not optimised away.
void copy(void* to, const void* from, std::size_t bytes) {
  void* (*volatile function)(void*, const void*, std::size_t) = std::memcpy;
  function(to, from, bytes);
}

/// The parts that a call must write on all ranks together.
std::size_t fewest_parts(operation what, std::size_t ranks) {
  if (what == operation::reduce)
    return 1;
  if (what == operation::broadcast || what == operation::scan || what == operation::exclusive_scan)
    return ranks - 1;
  if (what == operation::exchange)
    return 0;
  return what == operation::all_gather || what == operation::all_to_all ? ranks * ranks : ranks;
}

/// One rank of a library whose call is its share of the fewest copies, from its own memory.
class lone_rank {
public:
  explicit lone_rank(int ranks) : ranks_(ranks) {}

  static int rank() { return 0; }
  int size() const { return ranks_; }
  static void barrier() {}
  static storage allocate(std::size_t count) { return on_heap(count); }

  void call(operation what, buffers& data, int /*root*/) const {
    std::size_t left = data.count * fewest_parts(what, ranks_) / ranks_;
    // A call in place needs no second buffer, so its copy is a store to each element.
    if (data.out.empty())
      write_all(data.in.first(left), 0);
    for (double* to = data.out.data(); !data.out.empty() && left != 0;) {
      std::size_t count = std::min(left, data.in.size());
      copy(to, data.in.data(), count * sizeof(double));
      to += count;
      left -= count;
    }
  }

private:
  int ranks_;
};

double memcpy_rate() {
  constexpr std::size_t bytes = std::size_t{64} << 20U;
  std::vector<char> from(bytes, 1);
  std::vector<char> to(bytes);
  return bytes / median_seconds([&] { copy(to.data(), from.data(), bytes); });
}

double waiting_share() {
  actors::options options;
  options.ranks = 2;
  std::clock_t before = std::clock();
  actors::run(options, [](actors::rank_context& self) {
    if (self.world().rank() == 1)
      std::this_thread::sleep_for(std::chrono::seconds{1});
    self.world().barrier();
  });
  return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
}

} // namespace

int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

double cache_line_round_trip() {
  constexpr int trips = 200;
  if (usable_cores() < 2)
    return 0;
  double seconds = 0;
  alignas(64) std::atomic<int> ball{0};
  std::jthread echo{[&](const std::stop_token& stop) {
    stay_on_core(1);
    while (!stop.stop_requested())
      if (ball.load(std::memory_order_acquire) == 1)
        ball.store(0, std::memory_order_release);
  }};
  auto rally = [&] {
    for (int trip = 0; trip < trips; ++trip) {
      ball.store(1, std::memory_order_release);
      while (ball.load(std::memory_order_acquire) == 1) {
      }
    }
  };
  std::jthread{[&] {
    stay_on_core(0);
    seconds = median_seconds(rally) / trips;
  }}.join();
  return seconds;
}

double limit_of(const trial& plan, int ranks, double round_trip) {
  lone_rank library{ranks};
  double turns = std::max(1.0, static_cast<double>(ranks) / usable_cores());
  return std::max(round_trip / 2, measure(library, plan).seconds_per_call * turns);
}

machine_figures measure_machine() {
  return {usable_cores() > 1 ? std::optional{cache_line_round_trip()} : std::nullopt, memcpy_rate(),
          waiting_share()};
}

} // namespace bench
