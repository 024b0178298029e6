#pragma once

#include "actors/announce.h"
#include "stacks/body_thread.hpp"

#include <mutex>
#include <optional>
#include <vector>

namespace actors::detail {

/// A thread of the program that announces calls, and the call that it is in. The record outlives
/// its thread, and then serves another.
class program_thread {
public:
  /// The calling thread's, in a process that is `rank`.
  static program_thread& here(int rank) { return own != nullptr ? *own : enrol(rank); }

  /// The same, or null if it has none yet. A signal handler may call it.
  static program_thread* here_if_known() { return own; }

  static std::vector<program_thread*> all();

  explicit program_thread(int rank) : stack_taker_(rank, [] { return std::string{}; }) {}

  // For its own thread.

  void enter(const char* operation, const actors_site& site) {
    operation_.store(operation, std::memory_order_relaxed);
    file_.store(site.file, std::memory_order_relaxed);
    line_.store(site.line, std::memory_order_relaxed);
    address_.store(site.address, std::memory_order_relaxed);
    moves_.store((moves() + 1) | 1U, std::memory_order_release);
  }

  void leave() { moves_.store((moves() + 1) & ~std::uint64_t{1}, std::memory_order_release); }

  // For any thread. What it reads while the thread moves on may be of two calls.

  /// It changes whenever the thread enters or leaves a call.
  std::uint64_t moves() const { return moves_.load(std::memory_order_acquire); }
  bool is_inside() const { return moves() % 2 == 1; }

  const char* operation() const { return operation_.load(std::memory_order_relaxed); }
  actors_site site() const { return {file_, line_, address_}; }

  /// The kernel's number for the thread; 0 once it has ended.
  int thread() const { return thread_; }

  call_stack take_stack();

private:
  static program_thread& enrol(int rank);
  static void retire(void* record);
  static void after_fork();

  static inline thread_local program_thread* own = nullptr;

  std::atomic<std::uint64_t> moves_{0};
  std::atomic<const char*> operation_{""};
  std::atomic<const char*> file_{nullptr};
  std::atomic<std::uint32_t> line_{0};
  std::atomic<const void*> address_{nullptr};
  std::atomic<int> thread_{0};

  std::mutex stack_mutex_;
  body_thread stack_taker_;
  std::optional<body_thread::scope> scope_;
};

/// One stay of a thread in a call.
struct stay {
  const program_thread* who = nullptr;
  std::uint64_t moves = 0;

  bool lasts() const { return who != nullptr && who->moves() == moves; }
  bool operator==(const stay&) const = default;
};

} // namespace actors::detail
