#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace actors::detail {

/// The system call that a thread sleeps in. A signal handler cuts `sleep`, `poll` and their like
/// short even with `SA_RESTART`, and a look at a rank's stack must not change what the rank does.
struct blocked_syscall {
  /// Nothing if that thread of this process runs, or the kernel does not tell.
  static std::optional<blocked_syscall> of(int thread);

  /// In a signal handler, with its third argument: if the signal has cut this call short, has the
  /// thread make it again.
  void resume(void* context) const;

  /// Whether it has no time limit, and only another thread of this process can end it.
  bool awaits_other_thread() const;

  long number = 0;
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t stack_pointer = 0;
  std::uint64_t next_instruction = 0;
};

} // namespace actors::detail
