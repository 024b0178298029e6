#pragma once

#include "actors/until_allocated.hpp"
#include "job/sized_thread.hpp"

#include <caf/actor_system.hpp>
#include <caf/detail/simple_actor_clock.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/scoped_execution_unit.hpp>

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>

namespace actors::detail {

/// A scheduler for CAF 0.17 that starts no thread until it is told to. It has no printer and its
/// clock never fires, as the library's actors use neither.
class worker_pool final : public caf::scheduler::abstract_coordinator {
public:
  using abstract_coordinator::abstract_coordinator;

  /// If it throws, the system can still be destroyed.
  void add_workers(int count, std::size_t stack_bytes) {
    for (int worker = 0; worker < count; ++worker)
      workers_.emplace_back(stack_bytes, [this] { work(); });
  }

  void enqueue(caf::resumable* actor) override {
    until_allocated([&] {
      std::scoped_lock lock{mutex_};
      queue_.push_back(actor);
    });
    changed_.notify_one();
  }

  void start() override {}

  void stop() override {
    {
      std::scoped_lock lock{mutex_};
      is_stopping_ = true;
    }
    changed_.notify_all();
    workers_.clear();
    work();
  }

  caf::actor_clock& clock() noexcept override { return clock_; }

private:
  void work() {
    caf::scoped_execution_unit unit{&system()};
    while (caf::resumable* actor = next()) {
      if (actor->resume(&unit, max_throughput()) == caf::resumable::resume_later)
        enqueue(actor);
      else
        intrusive_ptr_release(actor);
    }
  }

  /// Null once it is stopping and has run dry.
  caf::resumable* next() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return is_stopping_ || !queue_.empty(); });
    if (queue_.empty())
      return nullptr;
    caf::resumable* first = queue_.front();
    queue_.pop_front();
    return first;
  }

  caf::detail::simple_actor_clock clock_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<caf::resumable*> queue_;
  bool is_stopping_ = false;
  std::list<sized_thread> workers_;
};

} // namespace actors::detail
