#pragma once

#include <cstddef>
#include <functional>

#include <pthread.h>

namespace actors::detail {

/// A thread with a stack of a chosen size, which `std::thread` cannot have.
class body_thread {
public:
  /// Runs `work`, which must not throw. Throws `std::system_error` if the thread cannot start.
  body_thread(std::size_t stack_bytes, std::function<void()> work);
  body_thread(const body_thread&) = delete;
  body_thread& operator=(const body_thread&) = delete;

  /// Waits for `work` to return.
  ~body_thread();

private:
  std::function<void()> work_;
  pthread_t handle_{};
};

/// As much stack as the main thread may have, or as near to that as `ranks` threads can each get.
std::size_t default_stack_bytes(int ranks);

} // namespace actors::detail
