#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace actors::detail {

/// Whether a word is for the threads of one process, or lies in memory that several map.
enum class futex_scope : std::uint8_t { process = FUTEX_PRIVATE_FLAG, host = 0 };

/// Sleeps if `word` holds `expected`. It may return early.
inline void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected,
                       futex_scope scope = futex_scope::process) {
  syscall(SYS_futex, &word, FUTEX_WAIT | static_cast<int>(scope), expected, nullptr, nullptr, 0);
}

/// The same within one process, for less than a second.
inline void futex_wait_for(std::atomic<std::uint32_t>& word, std::uint32_t expected,
                           std::chrono::nanoseconds limit) {
  timespec span{.tv_sec = 0, .tv_nsec = limit.count()};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, &span, nullptr, 0);
}

/// Sleeps while `word` holds `value`, for `milliseconds` at most. A signal handler may call it.
inline void wait_while(std::atomic<std::uint32_t>& word, std::uint32_t value, int milliseconds) {
  for (int left = milliseconds; left > 0 && word == value; left -= 10)
    futex_wait_for(word, value, std::chrono::milliseconds{10});
}

inline void futex_wake_one(std::atomic<std::uint32_t>& word,
                           futex_scope scope = futex_scope::process) {
  syscall(SYS_futex, &word, FUTEX_WAKE | static_cast<int>(scope), 1, nullptr, nullptr, 0);
}

/// Keeps later loads from passing earlier stores.
inline void store_load_fence() {
#if defined(__SANITIZE_THREAD__) && !defined(__clang__)
// The sanitizer does not model fences. These only order wake-ups; no data depends on them.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wtsan"
  std::atomic_thread_fence(std::memory_order_seq_cst);
#pragma GCC diagnostic pop
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

} // namespace actors::detail
