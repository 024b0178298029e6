#include "cluster/loss_diagnosis.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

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

/// Whether its own host says that nothing listens at `place`. A reset connection alone would not
/// prove a death: both ends may be alive, and would both carry on.
bool is_vacant(const endpoint& place) {
  constexpr int most_tries = 8;
  for (int tries = 0; tries < most_tries; ++tries) {
    dialled call = dial(place, seconds{0.3});
    if (call.is_refused || call.is_out_of_reach)
      return call.is_refused;
    std::this_thread::sleep_for(std::chrono::milliseconds{1 << tries});
  }
  return false;
}

} // namespace

loss_diagnosis::loss_diagnosis(const join_settings& job, const cluster& peers,
                               internal_failure& failure, std::function<void(process_lost)> on_loss)
    : settings_(job), peers_(peers), failure_(failure), on_loss_(std::move(on_loss)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void loss_diagnosis::examine(int process, disconnect how) {
  std::scoped_lock lock{mutex_};
  waiting_.emplace_back(process, std::move(how));
  changed_.notify_one();
}

void loss_diagnosis::note_network_trouble(int process, const std::string& why) {
  std::scoped_lock lock{mutex_};
  network_troubles_.emplace(process, why);
}

void loss_diagnosis::serve(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [this] { return !waiting_.empty(); }) &&
         !stop.stop_requested()) {
    std::pair<int, disconnect> next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    failure_.guard(internal_failure::whole_process, "the watch on other processes",
                   [&] { on_loss_(diagnose(next.first, next.second)); });
    lock.lock();
  }
}

bool loss_diagnosis::is_dead(int process, const disconnect& how) const {
  if (how.why != disconnect::closed)
    return how.why == disconnect::died;
  return how.process ? has_exited(*how.process, exit_time) : is_vacant(peers_.endpoints[process]);
}

process_lost loss_diagnosis::diagnose(int process, const disconnect& how) {
  if (how.why == disconnect::left)
    return {process, "its process has left the job", true};
  if (is_dead(process, how)) {
    const launcher_state* launcher = settings_.launcher();
    std::optional<std::string> fate =
        launcher != nullptr ? await_fate(*launcher, process) : std::nullopt;
    return {process, fate.value_or("its process has died"), true};
  }
  if (how.why != disconnect::silent)
    return {process, fmt::format("its connection to process {} has broken", peers_.where.self())};
  std::scoped_lock lock{mutex_};
  if (auto trouble = network_troubles_.find(process); trouble != network_troubles_.end())
    return {process, trouble->second};
  return {process, "its process has not answered for " + duration_text(settings_.lost_after)};
}

} // namespace actors::detail
