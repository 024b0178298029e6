#pragma once

#include "actors/until_allocated.hpp"
#include "actors/versions.hpp"
#include "collectives/make_room.hpp"

#include <caf/actor.hpp>

namespace actors::detail {

/// What outlives one of a job's actors: whom it stood for, and how it ended.
class actor_record {
public:
  /// The arguments are as for `internal_failure::report`.
  actor_record(int rank, const char* part) : rank_(rank), part_(part) {}

  /// Has the actor keep what it throws here, and then die.
  template <class Self>
  void keep_exceptions_of(Self* self) {
    self->set_exception_handler([this](std::exception_ptr& exception) -> caf::error {
      thrown_ = exception;
      return caf::sec::runtime_error;
    });
  }

  /// For whoever monitors the actor: it has died of `reason`.
  void report_death(internal_failure& failure, const caf::error& reason) noexcept {
    if (is_told_to_stop_)
      return;
    is_down_ = true;
    if (thrown_)
      failure.report(rank_, part_, thrown_);
    else
      failure.guard(rank_, part_,
                    [&] { throw error{"it was told to exit with " + to_string(reason)}; });
  }

  /// For the actor, once it no longer touches the job.
  void note_exit() {
    std::scoped_lock lock{mutex_};
    has_exited_ = true;
    exited_.notify_all();
  }

  bool exits_by(std::chrono::steady_clock::time_point deadline) const {
    std::unique_lock lock{mutex_};
    return has_exited_ || (std::chrono::steady_clock::now() < deadline &&
                           exited_.wait_until(lock, deadline, [this] { return has_exited_; }));
  }

  bool is_down() const { return is_down_; }

  /// Whether it needs a successor. CAF 1.x tells monitors a moment before the actor is done.
  bool is_dead() const {
    return exits_by(is_down_ ? never : std::chrono::steady_clock::time_point{});
  }

  /// Its end is no failure, and needs no message.
  void expect_exit() { is_told_to_stop_ = true; }

  void tell_to_stop() {
    if (!is_told_to_stop_.exchange(true))
      until_allocated([this] { caf::anon_send_exit(handle, caf::exit_reason::user_shutdown); });
  }

  static constexpr auto never = std::chrono::steady_clock::time_point::max();

  caf::actor handle;

private:
  int rank_;
  const char* part_;
  std::exception_ptr thrown_;
  std::atomic<bool> is_told_to_stop_{false};
  std::atomic<bool> is_down_{false};
  mutable std::mutex mutex_;
  mutable std::condition_variable exited_;
  bool has_exited_ = false;
};

/// The records of all actors that a job has spawned, in that order. Any thread may use it.
class actor_records {
public:
  /// Keeps `record` if `spawn`, which gives it its handle, does not throw.
  template <class Spawn>
  void add(std::shared_ptr<actor_record> record, Spawn spawn) {
    std::scoped_lock lock{mutex_};
    make_room(all_, all_.size() + 1);
    spawn();
    all_.push_back(std::move(record));
  }

  /// Returns whether all have exited by `deadline`. No more may be added.
  bool stop_all(std::chrono::steady_clock::time_point deadline) {
    for (const std::shared_ptr<actor_record>& each : all_)
      each->tell_to_stop();
    return std::ranges::all_of(all_, [&](const auto& each) { return each->exits_by(deadline); });
  }

  /// Null beyond the last.
  actor_record* at(std::size_t index) const {
    std::scoped_lock lock{mutex_};
    return index < all_.size() ? all_[index].get() : nullptr;
  }

  actor_record* find(const caf::actor_addr& address) const {
    std::scoped_lock lock{mutex_};
    auto found = std::ranges::find_if(
        all_, [&](const auto& each) { return each->handle.address() == address; });
    return found != all_.end() ? found->get() : nullptr;
  }

private:
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<actor_record>> all_;
};

} // namespace actors::detail
