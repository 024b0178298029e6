#pragma once

#include "actors/detail/assignment.hpp"
#include "collectives/engine.hpp"

#include <condition_variable>
#include <thread>

namespace actors::detail {

/// What a rank actor does, free of CAF: it owns the rank's context and runs its bodies. A coroutine
/// runs in the actor's own handlers; a blocking body gets a thread, which it keeps for the next.
class local_rank {
public:
  explicit local_rank(std::shared_ptr<engine> owner);
  local_rank(const local_rank&) = delete;
  local_rank& operator=(const local_rank&) = delete;

  /// No body may be running.
  ~local_rank();

  /// `work` must last until the supervisor has this rank's farewell.
  void start(body& work);

  /// No body may be running.
  void run_task(const rank_task& work) { work(context_); }

  /// Answers the doorbell.
  void wake();

private:
  /// The coroutine at the bottom of a body. It starts at once and frees itself.
  struct root {
    struct promise_type {
      root get_return_object() const noexcept { return {}; }
      std::suspend_never initial_suspend() const noexcept { return {}; }
      std::suspend_never final_suspend() const noexcept { return {}; }
      void return_void() const noexcept {}
      [[noreturn]] void unhandled_exception() const noexcept { std::terminate(); }
    };
  };

  root run(body& work);
  void serve();

  std::shared_ptr<engine> engine_;
  rank_context context_;

  std::mutex mutex_;
  std::condition_variable changed_;
  body* next_ = nullptr;
  bool is_stopping_ = false;
  std::thread thread_;
};

} // namespace actors::detail
