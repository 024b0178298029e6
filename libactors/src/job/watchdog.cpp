#include "job/watchdog.hpp"

namespace actors::detail {

namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds shortest_pause = 1ms;
constexpr std::chrono::nanoseconds longest_pause = 100ms;

/// While some rank still runs, a shorter stall is just load imbalance.
constexpr std::chrono::nanoseconds notable_stall = 80ms;

} // namespace

watchdog::watchdog(const std::vector<std::shared_ptr<engine>>& engines,
                   std::function<void(bool)> on_look)
    : engines_(engines), on_look_(std::move(on_look)), pause_(shortest_pause),
      next_look_(clock::now() + pause_) {}

void watchdog::start() {
  readings_.resize(engines_.size());
  thread_ = std::thread{[this] { watch(); }};
}

void watchdog::stop() {
  {
    std::scoped_lock lock{mutex_};
    is_stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable())
    thread_.join();
}

void watchdog::hurry() {
  std::scoped_lock lock{mutex_};
  pause_ = shortest_pause;
  if (clock::time_point soon = clock::now() + pause_; soon < next_look_) {
    next_look_ = soon;
    changed_.notify_one();
  }
}

void watchdog::watch() {
  std::unique_lock lock{mutex_};
  while (!is_stopping_) {
    if (clock::time_point due = next_look_; clock::now() < due) {
      changed_.wait_until(lock, due);
      continue;
    }
    pause_ = std::min(pause_ + pause_ / 2, longest_pause);
    next_look_ = clock::now() + pause_;
    lock.unlock();
    on_look_(has_stall());
    lock.lock();
  }
}

bool watchdog::has_stall() {
  clock::time_point now = clock::now();
  bool is_all_still = true;
  clock::duration longest{0};
  for (std::size_t rank = 0; rank < engines_.size(); ++rank) {
    reading& last = readings_[rank];
    std::uint64_t progress_counter = engines_[rank]->progress_counter();
    if (progress_counter != last.progress_counter || progress_counter == engine::idle)
      last = {progress_counter, now};
    if (progress_counter != engine::ended) {
      is_all_still = is_all_still && last.since != now;
      longest = std::max(longest, now - last.since);
    }
  }
  return longest >= notable_stall || (is_all_still && longest.count() > 0);
}

} // namespace actors::detail
