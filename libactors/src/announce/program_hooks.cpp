#include "announce/program_hooks.hpp"

#include "transport/system_calls.hpp"

#include <cstdio>
#include <iostream>
#include <thread>

namespace actors::detail {

namespace {

constexpr std::chrono::milliseconds hook_time{250};
constexpr std::size_t most_hook_frames = 128;

} // namespace

template <class Result>
template <class Work>
std::optional<Result> program_hooks::runs<Result>::attempt(Work work) {
  if (latest.valid() && latest.wait_for(std::chrono::seconds{0}) != std::future_status::ready)
    return std::nullopt;
  try {
    std::packaged_task<Result()> task{work};
    latest = task.get_future();
    std::thread{std::move(task)}.detach();
    if (latest.wait_for(hook_time) == std::future_status::ready)
      return latest.get();
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): it then has not answered
  }
  return std::nullopt;
}

std::optional<std::vector<int>> program_hooks::threads() {
  return listing_.attempt([hooks = hooks_] {
    std::vector<int> ids(64);
    for (std::size_t room = 0; room < ids.size();) {
      room = ids.size();
      ids.resize(hooks.threads(hooks.context, ids.data(), room));
    }
    std::erase(ids, this_thread_id());
    return ids;
  });
}

std::optional<call_stack> program_hooks::stack(int thread) {
  return unwinding_.attempt([hooks = hooks_, thread] {
    std::vector<actors_frame> given(most_hook_frames);
    given.resize(
        std::min(hooks.stack(hooks.context, thread, given.data(), given.size()), given.size()));
    call_stack frames;
    for (const actors_frame& each : given)
      frames.push_back({each.function != nullptr ? each.function : "",
                        each.file != nullptr ? each.file : "", each.line});
    return frames;
  });
}

// A stream that another thread is reading stays locked, so standard output goes first.
void program_hooks::flush() {
  flushing_streams_.attempt([] {
    std::fflush(stdout);
    std::cout.flush();
    return std::fflush(nullptr) == 0;
  });
  if (hooks_.flush != nullptr)
    flushing_program_.attempt([hooks = hooks_] {
      hooks.flush(hooks.context);
      return true;
    });
}

} // namespace actors::detail
