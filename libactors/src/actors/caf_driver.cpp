// The actors of a job: a supervisor, a rank actor for each rank, and their progress actor.

#include "actors/caf_driver.hpp"

#include "actors/control_broker.hpp"
#include "actors/versions.hpp"

#include <caf/actor_system.hpp>
#include <caf/logger.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <future>

namespace actors::detail {

namespace {

template <class... Messages>
using actor_for = caf::typed_actor<typename caf_signature<void, Messages>::type...>;

using rank_actor =
    actor_for<start_message, wake_message, mail_message, errand_message, stop_message>;
using progress_handle = actor_for<mail_message, stop_message>;
using supervisor_actor = actor_for<assign_message, news_message, stop_message>;

rank_actor::behavior_type act_as_rank(rank_actor::pointer self, job* ranks, int rank) {
  return {
      [=](const start_message& start) { ranks->runner_of(rank).start(*start.work); },
      [=](wake_message) { ranks->runner_of(rank).wake(); },
      [=](mail_message& message) { ranks->engine_of(rank).receive(std::move(message.item)); },
      [=](errand_message& message) { ranks->runner_of(rank).run_task(message.work); },
      [=](stop_message) { self->quit(); },
  };
}

/// A coroutine occupies its rank's actor while it computes, and enough of them occupy every worker.
/// The progress actor has a thread of its own, and answers for such ranks.
progress_handle::behavior_type act_as_progress_actor(progress_handle::pointer self, job* ranks) {
  return {
      [=](mail_message& message) {
        ranks->engine_of(message.rank).receive(std::move(message.item));
      },
      [=](stop_message) { self->quit(); },
  };
}

class actor_host final : public host, private actor_sender {
public:
  actor_host(caf::actor_system& system, settings chosen)
      : job_(std::move(chosen), *this, start_caf_broker) {
    ranks_.reserve(job_.size());
    for (int rank = 0; rank < job_.size(); ++rank)
      ranks_.push_back(system.spawn<caf::lazy_init>(act_as_rank, &job_, rank));
    auto stopped = std::make_shared<std::promise<void>>();
    stopped_ = stopped->get_future();
    supervisor_ = system.spawn<caf::detached>(act_as_supervisor, this, stopped);
    job_.open();
  }

  actor_host(const actor_host&) = delete;
  actor_host& operator=(const actor_host&) = delete;

  ~actor_host() override {
    job_.close();
    send_message(supervisor_, stop_message{});
    stopped_.wait();
  }

  void assign(body& work, end_handler on_end) override {
    send_message(supervisor_, assign_message{&work, std::move(on_end)});
  }

  void send_rank_task(int rank, rank_task work) override {
    send_message(ranks_[rank], errand_message{std::move(work)});
  }

  void cancel() override { tell(cancellation{}); }

private:
  void post(int rank, mail item) override {
    if (uses_progress_actor_.load(std::memory_order_acquire))
      send_message(progress_actor_, mail_message{rank, std::move(item)});
    else
      send_message(ranks_[rank], mail_message{rank, std::move(item)});
  }

  void wake(int rank) override { send_message(ranks_[rank], wake_message{}); }
  void tell(tidings item) override { send_message(supervisor_, news_message{std::move(item)}); }

  void start_ranks(supervisor_actor::pointer self, assign_message& task) {
    if (task.work->is_coroutine() && !progress_actor_)
      progress_actor_ = self->spawn<caf::detached>(act_as_progress_actor, &job_);
    uses_progress_actor_.store(task.work->is_coroutine(), std::memory_order_release);
    job_.prepare(*task.work, std::move(task.on_end));
    for (const rank_actor& each : ranks_)
      send_message(each, start_message{task.work});
  }

  /// The job must outlive every handler of its actors, so the supervisor goes last.
  void stop_ranks(supervisor_actor::pointer self,
                  const std::shared_ptr<std::promise<void>>& stopped) {
    auto on_down = [self, stopped,
                    left =
                        std::make_shared<std::size_t>(ranks_.size() + (progress_actor_ ? 1 : 0))] {
      if (--*left > 0)
        return;
      self->quit();
      stopped->set_value();
    };
    auto stop = [&](const auto& actor) {
      watch(self, actor, on_down);
      send_message(actor, stop_message{});
    };
    std::ranges::for_each(ranks_, stop);
    if (progress_actor_)
      stop(progress_actor_);
  }

  static supervisor_actor::behavior_type
  act_as_supervisor(supervisor_actor::pointer self, actor_host* owner,
                    const std::shared_ptr<std::promise<void>>& stopped) {
    return {
        [=](assign_message& task) { owner->start_ranks(self, task); },
        [=](news_message& message) { owner->job_.overseer().handle(std::move(message.item)); },
        [=](stop_message) { owner->stop_ranks(self, stopped); },
    };
  }

  supervisor_actor supervisor_;
  std::vector<rank_actor> ranks_;
  progress_handle progress_actor_;
  std::atomic<bool> uses_progress_actor_{false};
  std::future<void> stopped_;
  job job_;
};

/// A host with an actor system of its own.
class standalone_host final : public host {
public:
  explicit standalone_host(settings chosen)
      : system_(configured(config_, chosen)), host_(system_, std::move(chosen)) {
    // CAF has left this thread a reference to the system's logger, and another thread that
    // destroyed the system would wait for it.
    CAF_SET_LOGGER_SYS(nullptr);
  }

  void assign(body& work, end_handler on_end) override { host_.assign(work, std::move(on_end)); }
  void send_rank_task(int rank, rank_task work) override {
    host_.send_rank_task(rank, std::move(work));
  }
  void cancel() override { host_.cancel(); }

private:
  // Work-stealing workers poll while they are idle; those that share a queue sleep.
  static caf::actor_system_config& configured(caf::actor_system_config& config,
                                              const settings& chosen) {
    register_types(config);
    use_sleeping_workers(config, std::max(2, std::min(chosen.ranks, chosen.cores)));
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

std::unique_ptr<host> start_host_in(caf::actor_system& system, settings chosen) {
  return std::make_unique<actor_host>(system, std::move(chosen));
}

} // namespace actors::detail
