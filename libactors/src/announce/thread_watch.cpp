#include "announce/thread_watch.hpp"

#include "transport/system_calls.hpp"

#include <filesystem>
#include <fstream>

namespace actors::detail {

namespace {

constexpr int looks_until_stuck = 4;

std::set<int> threads_of_process() {
  std::set<int> ids;
  std::error_code unreadable;
  for (const auto& each : std::filesystem::directory_iterator{"/proc/self/task", unreadable})
    ids.insert(std::stoi(each.path().filename()));
  return ids;
}

std::optional<std::uint64_t> status_number(int thread, std::string_view key, int base) {
  std::ifstream file{"/proc/self/task/" + std::to_string(thread) + "/status"};
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(key))
      return std::stoull(line.substr(key.size()), nullptr, base);
  return std::nullopt;
}

/// A thread that starts while one lives inherits a mask without the signal for stacks.
class marked_as_own {
public:
  marked_as_own() {
    sigset_t mark;
    sigemptyset(&mark);
    sigaddset(&mark, body_thread::stack_signal);
    pthread_sigmask(SIG_BLOCK, &mark, &before_);
  }
  marked_as_own(const marked_as_own&) = delete;
  marked_as_own& operator=(const marked_as_own&) = delete;
  ~marked_as_own() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  static bool is_marked(int thread) {
    constexpr std::uint64_t bit = std::uint64_t{1} << (body_thread::stack_signal - 1U);
    return (status_number(thread, "SigBlk:", 16).value_or(0) & bit) != 0;
  }

private:
  sigset_t before_{};
};

} // namespace

// The program may start threads of its own meanwhile.
void thread_watch::start_own_threads(const std::function<void()>& start) {
  std::set<int> before = threads_of_process();
  {
    marked_as_own marked;
    start();
  }
  for (int thread : threads_of_process())
    if (!before.contains(thread) && marked_as_own::is_marked(thread))
      own_threads_.insert(thread);
}

std::vector<stay> thread_watch::look(const call_ledger::waiters& waiting, program_hooks& hooks) {
  bool is_same = !stays_.empty() && std::ranges::is_permutation(stays_, waiting.stays);
  stays_ = waiting.stays;
  looks_ = is_same ? std::min(looks_ + 1, looks_until_stuck) : 1;
  std::optional<sleepers> earlier = std::exchange(
      sleepers_, looks_ >= looks_until_stuck - 1 ? find_sleepers(stays_, hooks) : std::nullopt);
  bool is_stuck = sleepers_ && sleepers_ == earlier && (sleepers_->empty() || !waiting.has_unseen);
  return is_stuck ? stays_ : std::vector<stay>{};
}

// Returns nothing if a thread can move. The count is read after the system call, so it differs from
// the next look's if the thread has run in between.
std::optional<thread_watch::sleepers> thread_watch::find_sleepers(const std::vector<stay>& stays,
                                                                  program_hooks& hooks) const {
  std::set<int> stuck;
  for (const program_thread* each : program_thread::all()) {
    if (std::ranges::count(stays, each, &stay::who) != 0)
      stuck.insert(each->thread());
    else if (each->is_inside())
      return std::nullopt;
  }
  std::optional<std::vector<int>> listed =
      hooks.lists_threads() ? hooks.threads() : std::vector<int>{};
  if (!listed)
    return std::nullopt;
  sleepers found;
  for (int thread : *listed) {
    if (stuck.contains(thread) || own_threads_.contains(thread) || thread == this_thread_id())
      continue;
    std::optional<blocked_syscall> call = blocked_syscall::of(thread);
    std::optional<std::uint64_t> naps = status_number(thread, "voluntary_ctxt_switches:", 10);
    if (!call || !naps || !call->awaits_other_thread())
      return std::nullopt;
    found[thread] = *naps;
  }
  return found;
}

} // namespace actors::detail
