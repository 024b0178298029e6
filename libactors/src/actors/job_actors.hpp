#pragma once

#include "actors/actor_records.hpp"
#include "actors/typed_handlers.hpp"

namespace actors::detail {

using rank_protocol = actor_taking<rank_message>;

/// Each message follows the index of the rank that it is for.
using progress_protocol = actor_taking<engine_message, int>;

/// Each message follows the number of the process that it comes from.
using supervisor_protocol = actor_taking<extended<supervisor_message, monitor_actors>::type, int>;

/// What all actors of a job have: a record that is told how they end.
template <class Protocol>
class job_actor : public detachable<typename Protocol::handle::base> {
public:
  using protocol = Protocol;
  using behavior_type = typename Protocol::handle::behavior_type;

  job_actor(caf::actor_config& config, job& owner, std::shared_ptr<actor_record> record)
      : detachable<typename Protocol::handle::base>(config), job_(owner),
        record_(std::move(record)) {
    record_->keep_exceptions_of(this);
  }

  // The record holds this actor, so holding on to it would keep both for ever.
  void on_exit() override { std::exchange(record_, nullptr)->note_exit(); }

protected:
  job& owner() const { return job_; }

private:
  job& job_;
  std::shared_ptr<actor_record> record_;
};

/// One rank. It owns the rank's device, engine and body.
class rank_actor final : public job_actor<rank_protocol> {
public:
  rank_actor(caf::actor_config& config, job& owner, std::shared_ptr<actor_record> record, int index)
      : job_actor(config, owner, std::move(record)), index_(index), state_(owner.take_rank(index)) {
  }

  behavior_type make_behavior() override {
    return protocol::behavior(
        [this](rank_message message) { state_->receive(std::move(message)); });
  }

  // A body cannot be destroyed while it is in a call, so a successor has to see it out.
  void on_exit() override {
    owner().give_back(index_, std::move(state_));
    job_actor::on_exit();
  }

private:
  int index_;
  std::unique_ptr<local_rank> state_;
};

/// Answers for ranks whose coroutines occupy their actors, on a thread of its own.
class progress_actor final : public job_actor<progress_protocol> {
public:
  using job_actor::job_actor;

  behavior_type make_behavior() override {
    return protocol::behavior([this](int index, engine_message message) {
      owner().engine_of(index).receive(std::move(message));
    });
  }
};

/// The supervisor of a process, on a thread of its own. It monitors the two kinds above.
class supervisor_actor final : public job_actor<supervisor_protocol> {
public:
  /// `others` must outlive it.
  supervisor_actor(caf::actor_config& config, job& owner, std::shared_ptr<actor_record> record,
                   const actor_records* others)
      : job_actor(config, owner, std::move(record)), others_(*others) {}

  behavior_type make_behavior() override {
    state_ = owner().make_supervisor();
    monitor_new_actors();
    return protocol::behavior([this]<class Message>(int from, Message message) {
      if constexpr (std::is_same_v<Message, monitor_actors>)
        monitor_new_actors();
      else
        state_->receive(from, std::move(message));
    });
  }

private:
  void monitor_new_actors() {
    auto on_down = [this](const caf::actor_addr& address, const caf::error& reason) {
      if (actor_record* dead = others_.find(address))
        dead->report_death(*owner().failure(), reason);
    };
    for (; const actor_record* next = others_.at(monitored_); ++monitored_)
      monitor_actor(this, next->handle, on_down);
  }

  const actor_records& others_;
  std::size_t monitored_ = 0;
  std::unique_ptr<supervisor> state_;
};

} // namespace actors::detail
