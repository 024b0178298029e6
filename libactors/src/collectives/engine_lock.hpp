#pragma once

#include "transport/futex.hpp"

namespace actors::detail {

/// The lock of a rank's engine. The body may wait for it, and then goes first; an actor never
/// waits. One that cannot have it leaves a poke, and the holder has to look for news before it can
/// let go. tests/model/board.pml checks this.
class engine_lock {
public:
  void lock() {
    std::uint32_t seen = 0;
    if (!word_.compare_exchange_strong(seen, locked, std::memory_order_acquire))
      lock_slowly();
  }

  bool lock_or_poke() {
    std::uint32_t seen = 0;
    while (!word_.compare_exchange_weak(seen, seen == 0 ? locked : seen | poked,
                                        std::memory_order_acq_rel)) {
    }
    return seen == 0;
  }

  /// Unlocks, unless there is a poke: then it takes the poke, keeps the lock and returns false.
  bool try_unlock() {
    std::uint32_t seen = locked;
    while (!word_.compare_exchange_weak(seen, seen & ~((seen & poked) != 0 ? poked : locked),
                                        std::memory_order_acq_rel)) {
    }
    if ((seen & poked) != 0)
      return false;
    if (seen >= one_waiter)
      futex_wake_one(word_);
    return true;
  }

  /// Whether a thread is waiting for it.
  bool is_wanted() const { return word_.load(std::memory_order_relaxed) >= one_waiter; }

private:
  static constexpr std::uint32_t locked = 1;
  static constexpr std::uint32_t poked = 2;
  static constexpr std::uint32_t one_waiter = 4;

  void lock_slowly() {
    word_.fetch_add(one_waiter, std::memory_order_relaxed);
    for (;;) {
      std::uint32_t seen = word_.load(std::memory_order_relaxed);
      if ((seen & locked) != 0)
        futex_wait(word_, seen);
      else if (word_.compare_exchange_weak(seen, (seen - one_waiter) | locked,
                                           std::memory_order_acquire))
        return;
    }
  }

  std::atomic<std::uint32_t> word_{0};
};

} // namespace actors::detail
