#pragma once

#include "actors/versions.hpp"
#include "collectives/make_room.hpp"

#include <caf/actor.hpp>

namespace actors::detail {

/// What outlives one of a job's actors: whom it stood for, and how it ended.
struct actor_record {
  /// The arguments are as for `internal_failure::report`.
  actor_record(int for_rank, const char* as_part) : rank(for_rank), part(as_part) {}

  /// Has the actor keep what it throws here, and then die.
  template <class Self>
  void keep_exceptions_of(Self* self) {
    self->set_exception_handler([this](std::exception_ptr& exception) -> caf::error {
      thrown = exception;
      return caf::sec::runtime_error;
    });
  }

  /// For whoever monitors the actor: it has died of `reason`.
  void report_death(internal_failure& failure, const caf::error& reason) const noexcept {
    if (is_told_to_stop)
      return;
    if (thrown)
      failure.report(rank, part, thrown);
    else
      failure.guard(rank, part,
                    [&] { throw error{"it was told to exit with " + to_string(reason)}; });
  }

  /// For the actor, once it no longer touches the job.
  void note_exit() {
    has_exited = true;
    has_exited.notify_all();
  }

  void tell_to_stop() {
    is_told_to_stop = true;
    caf::anon_send_exit(handle, caf::exit_reason::user_shutdown);
  }

  int rank;
  const char* part;
  caf::actor handle;
  std::exception_ptr thrown;
  std::atomic<bool> is_told_to_stop{false};
  std::atomic<bool> has_exited{false};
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

  /// Returns when all have exited. No more may be added.
  void stop_all() {
    for (const std::shared_ptr<actor_record>& each : all_)
      each->tell_to_stop();
    for (const std::shared_ptr<actor_record>& each : all_)
      each->has_exited.wait(false);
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
