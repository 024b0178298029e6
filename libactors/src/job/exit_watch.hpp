#pragma once

#include "collectives/job_context.hpp"

#include <sys/types.h>

namespace actors::detail {

/// While it lives, this thread works for `rank`. If it then calls `exit` and so ends other ranks
/// too, a warning names the rank, and a status of 0 becomes 1.
class exit_watch {
public:
  /// `process` is the job's own. A child that the rank forks may exit as it likes.
  exit_watch(const job_context& job, int rank, pid_t process);
  exit_watch(const exit_watch&) = delete;
  exit_watch& operator=(const exit_watch&) = delete;
  ~exit_watch();

private:
  struct thread_slot;

  static void report(int status, void* watch);

  static thread_local thread_slot slot;

  const job_context& job_;
  int rank_;
  pid_t process_;
  exit_watch* outer_;
};

} // namespace actors::detail
