#include "machine.hpp"

#include "comparison.hpp"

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

double cache_line_round_trip() {
  constexpr int trips = 20'000;
  alignas(64) std::atomic<int> ball{0};
  std::jthread echo{[&](const std::stop_token& stop) {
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
  return median_seconds(rally) / trips;
}

double memcpy_rate() {
  constexpr std::size_t bytes = std::size_t{64} << 20U;
  std::vector<char> from(bytes, 1);
  std::vector<char> to(bytes);
  // Through a volatile pointer, so that the unread copy is not optimised away.
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;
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

machine_figures measure_machine() {
  return {usable_cores() > 1 ? std::optional{cache_line_round_trip()} : std::nullopt, memcpy_rate(),
          waiting_share()};
}

} // namespace bench
