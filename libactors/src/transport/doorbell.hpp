#pragma once

#include "transport/futex.hpp"
#include "transport/tuning.hpp"

#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace actors::detail {

/// Who answers a rank's doorbell.
enum class listener : std::uint8_t {
  /// Someone is polling, or there is nothing to wait for.
  nobody,
  /// The body's thread, asleep on the bell.
  thread,
  /// The rank's actor, by a message.
  actor,
  /// The progress actor, by a message, because the rank's actor is busy running its coroutine.
  progress_actor,
};

/// Wakes a rank that has stopped polling.
///
/// The rank arms the bell, fences, and polls once more before it rests. A peer publishes, fences,
/// and rings. Whichever fence comes second sees the other side's store, so either the last poll
/// finds the news or the ring finds the bell armed. tests/model/board.pml checks this.
class alignas(tuning::cache_line) doorbell {
public:
  /// Sets how the rank's actor is woken. It must be called before any thread can ring.
  void connect(std::function<void(listener)> wake_actor) { wake_actor_ = std::move(wake_actor); }

  /// Moves the bell to a zeroed word that the other processes of the host map too. It must be
  /// called before any thread can ring.
  void share(std::atomic<std::uint32_t>& word) {
    armed_ = &word;
    scope_ = futex_scope::host;
  }

  /// Passes on a ring that another process could not bring to an actor itself.
  void forward(listener who) const { wake_actor_(who); }

  /// The caller must poll again before it rests.
  void arm(listener who) {
    armed_->store(static_cast<std::uint32_t>(who), std::memory_order_relaxed);
    store_load_fence();
  }

  void disarm() {
    if (armed_->load(std::memory_order_relaxed) != silent)
      armed_->store(silent, std::memory_order_relaxed);
  }

  /// Returns once the bell is no longer armed for the thread.
  void sleep() {
    constexpr auto asleep = static_cast<std::uint32_t>(listener::thread);
    while (armed_->load(std::memory_order_acquire) == asleep)
      futex_wait(*armed_, asleep, scope_);
  }

  /// Tells the rank that there is news. Any thread may call it.
  void ring() {
    store_load_fence();
    ring_after_fence();
  }

  /// `ring` for a caller that has just fenced, as when it rings many bells.
  void ring_after_fence() {
    if (armed_->load(std::memory_order_relaxed) == silent)
      return;
    auto who = static_cast<listener>(armed_->exchange(silent, std::memory_order_acq_rel));
    if (who == listener::thread)
      futex_wake_one(*armed_, scope_);
    else if (who != listener::nobody)
      wake_actor_(who);
  }

private:
  static constexpr auto silent = static_cast<std::uint32_t>(listener::nobody);

  std::atomic<std::uint32_t> own_word_{silent};
  std::atomic<std::uint32_t>* armed_ = &own_word_;
  futex_scope scope_ = futex_scope::process;
  std::function<void(listener)> wake_actor_;
};

/// A job's bells, by world rank. Only those of the ranks on this host can be rung.
using doorbells = std::vector<doorbell>;

/// Rings `count` members of `ranks` at most, from `first` on, but not the member `own`.
inline void ring_members(doorbells& bells, const std::vector<int>& ranks, std::size_t first,
                         std::size_t count, int own) {
  std::size_t end = std::min(first + count, ranks.size());
  if (first < end)
    store_load_fence();
  for (std::size_t member = first; member < end; ++member)
    if (std::cmp_not_equal(member, own))
      bells[ranks[member]].ring_after_fence();
}

} // namespace actors::detail
