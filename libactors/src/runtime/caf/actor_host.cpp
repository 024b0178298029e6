// The actors of a job: a supervisor, a rank actor for each rank, and their deputy.

#include "runtime/host.hpp"
#include "runtime/job.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <latch>

namespace actors::detail {

/// To a rank actor: run a body.
struct start_message {
  body* work = nullptr;
};

/// To a rank actor: its doorbell has rung.
struct wake_message {};

/// To a rank actor, or to the deputy on its behalf.
struct mail_message {
  int rank = 0;
  mail item;
};

/// To the supervisor: have all ranks run a body.
struct assign_message {
  body* work = nullptr;
  supervisor::end_handler on_end;
};

struct news_message {
  news item;
};

struct stop_message {};

} // namespace actors::detail

// These hold addresses, and never leave the process.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::start_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::wake_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::mail_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::assign_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::news_message)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(actors::detail::stop_message)

namespace actors::detail {

namespace {

template <class... Messages>
using actor_for = caf::typed_actor<caf::reacts_to<Messages>...>;

using rank_actor = actor_for<start_message, wake_message, mail_message, stop_message>;
using deputy_actor = actor_for<mail_message, stop_message>;
using supervisor_actor = actor_for<assign_message, news_message, stop_message>;

rank_actor::behavior_type act_as_rank(rank_actor::pointer self, job* ranks, int rank) {
  return {
      [=](const start_message& start) { ranks->runner_of(rank).start(*start.work); },
      [=](wake_message) { ranks->runner_of(rank).wake(); },
      [=](mail_message& message) { ranks->engine_of(rank).receive(std::move(message.item)); },
      [=](stop_message) { self->quit(); },
  };
}

/// A coroutine occupies its rank's actor while it computes, and enough of them occupy every worker.
/// The deputy has a thread of its own, and answers for such ranks.
deputy_actor::behavior_type act_as_deputy(deputy_actor::pointer self, job* ranks) {
  return {
      [=](mail_message& message) {
        ranks->engine_of(message.rank).receive(std::move(message.item));
      },
      [=](stop_message) { self->quit(); },
  };
}

class actor_host final : public host, private courier {
public:
  actor_host(caf::actor_system& system, settings chosen)
      : job_(std::in_place, std::move(chosen), static_cast<courier&>(*this)) {
    supervisor_ = system.spawn<caf::detached>(act_as_supervisor, this);
  }

  actor_host(const actor_host&) = delete;
  actor_host& operator=(const actor_host&) = delete;

  ~actor_host() override {
    caf::anon_send(supervisor_, stop_message{});
    stopped_.wait();
    job_.reset();
  }

  void assign(body& work, supervisor::end_handler on_end) override {
    caf::anon_send(supervisor_, assign_message{&work, std::move(on_end)});
  }

private:
  void post(int rank, mail item) override {
    if (uses_deputy_.load(std::memory_order_relaxed))
      caf::anon_send(deputy_, mail_message{rank, std::move(item)});
    else
      caf::anon_send(ranks_[rank], mail_message{rank, std::move(item)});
  }

  void wake(int rank) override { caf::anon_send(ranks_[rank], wake_message{}); }

  void tell(news item) override { caf::anon_send(supervisor_, news_message{std::move(item)}); }

  static supervisor_actor::behavior_type act_as_supervisor(supervisor_actor::pointer self,
                                                           actor_host* owner) {
    job& ranks = *owner->job_;
    for (int rank = 0; rank < ranks.size(); ++rank)
      owner->ranks_.push_back(
          self->spawn<caf::monitored + caf::lazy_init>(act_as_rank, &ranks, rank));
    self->set_down_handler([self, owner](const caf::down_msg&) {
      if (++owner->actors_down_ < owner->ranks_.size() + (owner->deputy_ ? 1 : 0))
        return;
      self->quit();
      owner->stopped_.count_down();
    });
    return {
        [self, owner, &ranks](assign_message& task) {
          if (task.work->is_coroutine() && !owner->deputy_)
            owner->deputy_ = self->spawn<caf::monitored + caf::detached>(act_as_deputy, &ranks);
          owner->uses_deputy_.store(task.work->is_coroutine(), std::memory_order_relaxed);
          ranks.prepare(*task.work, std::move(task.on_end));
          for (const rank_actor& each : owner->ranks_)
            caf::anon_send(each, start_message{task.work});
        },
        [&ranks](news_message& message) { ranks.overseer().handle(std::move(message.item)); },
        [owner](stop_message) {
          for (const rank_actor& each : owner->ranks_)
            caf::anon_send(each, stop_message{});
          if (owner->deputy_)
            caf::anon_send(owner->deputy_, stop_message{});
        },
    };
  }

  supervisor_actor supervisor_;
  std::vector<rank_actor> ranks_;
  deputy_actor deputy_;
  std::atomic<bool> uses_deputy_{false};
  std::size_t actors_down_ = 0;
  std::latch stopped_{1};
  std::optional<job> job_;
};

/// A host with an actor system of its own.
class standalone_host final : public host {
public:
  explicit standalone_host(settings chosen)
      : system_(configure(config_, chosen)), host_(system_, std::move(chosen)) {}

  void assign(body& work, supervisor::end_handler on_end) override {
    host_.assign(work, std::move(on_end));
  }

private:
  // Work-stealing workers poll while they are idle; those that share a queue sleep.
  static caf::actor_system_config& configure(caf::actor_system_config& config,
                                             const settings& chosen) {
    config.set("scheduler.policy", caf::atom("sharing"));
    config.set("scheduler.max-threads", std::max(2, std::min(chosen.ranks, chosen.cores)));
    config.set("logger.verbosity", caf::atom("quiet"));
    return config;
  }

  caf::actor_system_config config_;
  caf::actor_system system_;
  actor_host host_;
};

} // namespace

std::unique_ptr<host> start_host(settings chosen) {
  return std::make_unique<standalone_host>(std::move(chosen));
}

} // namespace actors::detail
