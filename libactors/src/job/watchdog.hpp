#pragma once

#include "collectives/engine.hpp"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace actors::detail {

/// A thread that looks at the ranks' progress counters, and says after each look whether a rank has
/// stalled.
///
/// It spares waiters a timer each, and a healthy job any message. It looks often after `hurry`, and
/// then less and less, down to ten times a second.
class watchdog {
public:
  watchdog(const std::vector<std::shared_ptr<engine>>& engines,
           std::function<void(bool has_stall)> on_look);
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog() { stop(); }

  /// Between these two, `on_look` is called. It must not throw.
  void start();
  void stop();

  /// Something has changed that may soon stall a rank.
  void hurry();

private:
  struct reading {
    std::uint64_t progress_counter = engine::idle;
    clock::time_point since;
  };

  void watch();
  bool has_stall();

  const std::vector<std::shared_ptr<engine>>& engines_;
  std::function<void(bool)> on_look_;
  std::vector<reading> readings_;

  std::mutex mutex_;
  std::condition_variable changed_;
  clock::duration pause_;
  clock::time_point next_look_;
  bool is_stopping_ = false;
  std::thread thread_;
};

} // namespace actors::detail
