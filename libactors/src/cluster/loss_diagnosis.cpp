#include "cluster/loss_diagnosis.hpp"

namespace actors::detail {

namespace {

/// A process's connections close a moment before it is gone.
constexpr std::chrono::milliseconds exit_time{300};

/// And it is gone a moment before its launcher learns how it has ended.
std::optional<std::string> await_fate(const launcher_state& launcher, int process) {
  constexpr int most_looks = 200;
  for (int look = 0; look < most_looks && !fate_of(launcher, process); ++look)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return fate_of(launcher, process);
}

} // namespace

loss_diagnosis::loss_diagnosis(const join_settings& job, internal_failure& failure,
                               std::function<void(link_ended)> on_end)
    : settings_(job), failure_(failure), on_end_(std::move(on_end)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void loss_diagnosis::examine(int process, disconnect how) {
  std::scoped_lock lock{mutex_};
  waiting_.emplace_back(process, std::move(how));
  changed_.notify_one();
}

void loss_diagnosis::serve(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) &&
         !stop.stop_requested()) {
    std::pair<int, disconnect> next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    failure_.guard(internal_failure::whole_process, "the watch on other processes",
                   [&] { on_end_({next.first, fate(next.first, next.second)}); });
    lock.lock();
  }
}

std::optional<std::string> loss_diagnosis::fate(int process, const disconnect& how) const {
  if (how.why == disconnect::left)
    return "its process has left the job";
  if (how.why != disconnect::closed || (how.process && !has_exited(*how.process, exit_time)))
    return std::nullopt;
  const launcher_state* launcher = settings_.launcher();
  std::optional<std::string> told =
      launcher != nullptr ? await_fate(*launcher, process) : std::nullopt;
  return how.process ? told.value_or("its process has died") : told;
}

} // namespace actors::detail
