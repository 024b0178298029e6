#pragma once

#include "actors/detail/body.hpp"
#include "collectives/engine.hpp"
#include "gpu/device_call_order.hpp"
#include "job/sized_thread.hpp"
#include "reduce/float_modes.hpp"

#include <condition_variable>
#include <thread>

#include <unistd.h>

namespace actors::detail {

/// To a rank's own actor: its doorbell has rung.
struct wakeup {};

/// Work for one rank alone, between bodies. It must not make calls.
struct rank_task {
  /// As `run_body::request`.
  std::string_view name;
  std::function<void(rank_context&)> run;
};

/// What a rank actor receives.
using rank_message = extended<engine_message, wakeup, start_body, rank_task>::type;

/// The state and the handlers of a rank actor, free of CAF: its device, its engine and its body. A
/// coroutine runs in the actor's own handlers; a blocking body gets a thread, which it keeps for
/// the next.
class local_rank {
public:
  local_rank(int rank, const std::shared_ptr<job_context>& job, std::unique_ptr<transport> wires);
  local_rank(const local_rank&) = delete;
  local_rank& operator=(const local_rank&) = delete;

  /// No body may be running.
  ~local_rank();

  /// Keeps its blocking bodies to `cores`. It must be called before the first.
  void pin_to(std::vector<int> cores) { cores_ = std::move(cores); }

  void receive(rank_message message);

  /// The engine is safe to share. The watchdog reads its counter, and the progress actor answers
  /// through it while this actor is busy.
  const std::shared_ptr<engine>& shared_engine() const { return engine_; }

  /// It lasts as long as the engine.
  device_call_order& gpu_calls() const {
    return static_cast<device_call_order&>(engine_->gpu_calls());
  }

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

  void on(const start_body& order);
  void on(wakeup message);
  void on(const rank_task& task);
  void on(engine_message message) { engine_->receive(std::move(message)); }

  void hand_to_thread(body& work);
  void serve();
  void run(body& work) noexcept;
  root run_as_coroutine(body& work);
  void end(const std::exception_ptr& thrown) noexcept;
  void report_end() noexcept;

  std::shared_ptr<device_state> device_;
  std::shared_ptr<engine> engine_;
  rank_context context_;
  std::uint64_t last_body_ = 0;
  pid_t process_ = getpid();
  /// The actor shares its workers with other ranks, so it takes its modes along.
  float_modes modes_ = float_modes::of_this_thread();

  std::mutex mutex_;
  std::condition_variable changed_;
  body* next_ = nullptr;
  std::optional<body_ended> ending_;
  bool is_stopping_ = false;
  /// Empty unless it is pinned.
  std::vector<int> cores_;
  std::optional<sized_thread> thread_;
};

} // namespace actors::detail
