#pragma once

#include "collectives/engine.hpp"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace actors::detail {

/// A thread that glances at the ranks' progress counters and ticks the supervisor when a rank has
/// stalled.
///
/// It spares waiters a timer each, and a healthy job any message. It looks often after `hurry`, and
/// then less and less, down to ten times a second.
class watchdog {
public:
  watchdog(const std::vector<std::shared_ptr<engine>>& engines, std::function<void()> tick);
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog();

  /// From now on `tick` may be called.
  void start();

  /// Something has changed that may soon stall a rank.
  void hurry();

  /// Whether to tick even though no rank has stalled.
  void set_always_ticking(bool is_wanted) { is_always_ticking_ = is_wanted; }

private:
  struct reading {
    std::uint64_t progress_counter = engine::idle;
    clock::time_point since;
  };

  void watch();
  bool has_stall();

  const std::vector<std::shared_ptr<engine>>& engines_;
  std::function<void()> tick_;
  std::vector<reading> readings_;
  std::atomic<bool> is_always_ticking_{false};

  std::mutex mutex_;
  std::condition_variable changed_;
  clock::duration pause_;
  clock::time_point next_look_;
  bool is_stopping_ = false;
  std::thread thread_;
};

} // namespace actors::detail
