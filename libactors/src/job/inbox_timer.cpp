#include "job/inbox_timer.hpp"

#include "transport/tuning.hpp"

namespace actors::detail {

void inbox_timer::set(int rank) {
  std::scoped_lock lock{mutex_};
  if (is_stopping_)
    return;
  if (!thread_.joinable())
    thread_ = std::thread{[this] { run(); }};
  waiting_.push_back(rank);
  if (waiting_.size() == 1)
    changed_.notify_one();
}

void inbox_timer::stop() {
  {
    std::scoped_lock lock{mutex_};
    is_stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable())
    thread_.join();
}

void inbox_timer::run() {
  for (std::vector<int> due;; due.clear()) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return is_stopping_ || !waiting_.empty(); });
    if (changed_.wait_for(lock, tuning::flush_period, [this] { return is_stopping_; }))
      return;
    due.swap(waiting_);
    lock.unlock();
    for (int rank : due)
      on_due_(rank);
  }
}

} // namespace actors::detail
