#pragma once

#include <cstddef>
#include <functional>

#include <pthread.h>

namespace actors::detail {

/// A thread with a stack of a chosen size, which `std::thread` cannot have.
class sized_thread {
public:
  /// Runs `work`, which must not throw. Throws `std::system_error` if the thread cannot start.
  sized_thread(std::size_t stack_bytes, std::function<void()> work);
  sized_thread(const sized_thread&) = delete;
  sized_thread& operator=(const sized_thread&) = delete;

  /// Waits for `work` to return.
  ~sized_thread();

private:
  std::function<void()> work_;
  pthread_t handle_{};
};

/// As much stack as the main thread may have, or as near to that as `ranks` threads can each get.
std::size_t default_stack_bytes(int ranks);

} // namespace actors::detail
