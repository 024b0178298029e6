#pragma once

#include "transport/tuning.hpp"

#include <chrono>
#include <thread>

namespace actors::detail {

/// What a waiter does between polls: it spins briefly if it has a core of its own, then yields, and
/// then has to sleep.
class backoff {
public:
  explicit backoff(int spins) : spins_(spins) {}

  void reset() { polls_ = 0; }

  /// Pauses, or returns false if it is time to sleep.
  bool pause() {
    if (++polls_ <= spins_) {
      relax();
      return true;
    }
    // Most waits among ranks that share a core end after one turn, and never read the clock.
    if (polls_ == spins_ + 2)
      deadline_ = std::chrono::steady_clock::now() + tuning::yield_time;
    else if (polls_ > spins_ + 2 && std::chrono::steady_clock::now() > deadline_)
      return false;
    std::this_thread::yield();
    return true;
  }

private:
  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }

  int spins_;
  int polls_ = 0;
  std::chrono::steady_clock::time_point deadline_;
};

} // namespace actors::detail
