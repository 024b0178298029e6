#pragma once

// The system calls that glibc 2.28 has no function for.

#include "transport/descriptor.hpp"

#include <sys/syscall.h>

namespace actors::detail {

inline int this_thread_id() {
  return static_cast<int>(syscall(SYS_gettid));
}

/// Sends `signal` to a thread of this process, and returns whether it could.
inline bool signal_thread(int thread, int signal) {
  return syscall(SYS_tgkill, getpid(), thread, signal) == 0;
}

/// A pidfd; none if there is no such process, or before Linux 5.3.
inline descriptor open_process(int pid) {
  // Older headers lack the number, which is the same on x86-64 and AArch64.
  constexpr long pidfd_open_number = 434;
  return descriptor{static_cast<int>(syscall(pidfd_open_number, pid, 0))};
}

} // namespace actors::detail
