#include "job/exit_watch.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include <unistd.h>

namespace actors::detail {

// `exit` first destroys its own thread's variables. A handler that is added then runs ahead of all
// others, while the program's statics are still there, and none is left behind in a healthy
// process.
struct exit_watch::thread_slot {
  ~thread_slot() {
    if (current == nullptr || current->job_.where.own().ranks == 1 || current->process_ != getpid())
      return;
    // A second `exit` could overtake the first, and end the process with its own status.
    static std::atomic<bool> is_exiting{false};
    while (is_exiting.exchange(true))
      pause();
    on_exit(report, current);
  }

  exit_watch* current = nullptr;
};

thread_local exit_watch::thread_slot exit_watch::slot;

exit_watch::exit_watch(const job_context& job, int rank, pid_t process)
    : job_(job), rank_(rank), process_(process), outer_(std::exchange(slot.current, this)) {}

exit_watch::~exit_watch() {
  slot.current = outer_;
}

void exit_watch::report(int status, void* watch) {
  const auto& self = *static_cast<const exit_watch*>(watch);
  self.job_.warn(text_or_out_of_memory([&] {
    return fmt::format("rank {} called exit({}), which ends all {} ranks of its process; a body "
                       "should return or throw",
                       self.rank_, status, self.job_.where.own().ranks);
  }));
  // glibc goes on with the remaining handlers, and takes the later status. Only its low byte
  // counts.
  if (static_cast<unsigned char>(status) == 0)
    std::exit(EXIT_FAILURE);
}

} // namespace actors::detail
