#pragma once

#include "transport/tuning.hpp"

#include <chrono>
#include <thread>

namespace actors::detail {

/// What a rank does between polls: it spins briefly if it has a core of its own, then yields, and
/// then has to sleep.
class backoff {
public:
  /// `spins` is zero in a job with more ranks than cores.
  explicit backoff(int spins) : most_spins_(spins), spins_(spins) {}

  /// Starts over, for a new wait or after progress.
  void reset() { polls_ = 0; }

  /// Pauses, or returns false if it has spun for long enough.
  bool spin() {
    if (polls_ >= spins_)
      return false;
    ++polls_;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    return true;
  }

  /// Pauses, or returns false if it is time to sleep.
  bool pause() {
    if (spin())
      return true;
    // Most waits among ranks that share a core end after one turn, and never read the clock.
    int yields = polls_++ - spins_;
    if (yields == 1)
      deadline_ = clock::now() + tuning::yield_time;
    else if (yields > 1 && clock::now() > deadline_)
      return false;
    if (yields == 0 && most_spins_ > 0)
      return yield_and_learn();
    std::this_thread::yield();
    return true;
  }

private:
  using clock = std::chrono::steady_clock;

  // Two ranks can end up on one core, and then a spin only delays the peer. A yield that takes long
  // has let another thread run. The kernel is slow to part threads that only yield, but looks for
  // an idle core when one wakes, so now and then this says to sleep.
  bool yield_and_learn() {
    if (shared_yields_ == tuning::yields_on_a_shared_core) {
      shared_yields_ = 0;
      return false;
    }
    clock::time_point before = clock::now();
    std::this_thread::yield();
    bool is_shared = clock::now() - before > tuning::lone_yield_time;
    shared_yields_ = is_shared ? shared_yields_ + 1 : 0;
    spins_ = is_shared ? 0 : most_spins_;
    polls_ = spins_ + 1;
    return true;
  }

  int most_spins_;
  int spins_;
  int polls_ = 0;
  int shared_yields_ = 0;
  clock::time_point deadline_;
};

} // namespace actors::detail
