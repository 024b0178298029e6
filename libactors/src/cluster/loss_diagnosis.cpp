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

loss_diagnosis::loss_diagnosis(const join_settings& job, int self, internal_failure& failure,
                               std::function<void(link_ended)> on_end)
    : settings_(job), self_(self), failure_(failure), on_end_(std::move(on_end)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void loss_diagnosis::examine(int process, disconnect how) {
  std::scoped_lock lock{mutex_};
  waiting_.push_back({process, std::move(how), std::chrono::steady_clock::now()});
  changed_.notify_one();
}

void loss_diagnosis::serve(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) &&
         !stop.stop_requested()) {
    ending next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    failure_.guard(internal_failure::whole_process, "the watch on other processes",
                   [&] { on_end_({next.process, fate(next)}); });
    lock.lock();
  }
}

// `actors run` sees across any cut. To a process that the job has gone on without, it would show
// the others' later exits, and make it the majority.
std::optional<std::string> loss_diagnosis::fate(const ending& seen) const {
  const auto& [process, how, when] = seen;
  if (how.why == disconnect::left)
    return "its process has left the job";
  auto left = std::chrono::ceil<std::chrono::milliseconds>(when + exit_time -
                                                           std::chrono::steady_clock::now());
  if (how.why != disconnect::closed ||
      (how.process && !has_exited(*how.process, std::max(left, {}))))
    return std::nullopt;
  const launcher_state* launcher = settings_.launcher();
  std::optional<std::string> told =
      launcher != nullptr ? await_fate(*launcher, process) : std::nullopt;
  if (launcher != nullptr && launcher->seats.at(self_).is_written_off)
    return std::nullopt;
  return how.process ? told.value_or("its process has died") : told;
}

} // namespace actors::detail
