#include "actors/caf_driver.hpp"

#include "actors/control_broker.hpp"
#include "actors/job_actors.hpp"
#include "actors/own_system.hpp"

#include <caf/actor_system.hpp>

namespace actors::detail {

namespace {

/// The actor that has some role now. Records last as long as the job, so a sender needs no lock.
template <class Actor>
class role {
public:
  struct holder : actor_record {
    using actor_record::actor_record;

    typename Actor::protocol::handle typed;
  };

  bool is_filled() const { return current_.load() != nullptr; }
  bool is_dead() const { return is_filled() && current_.load()->is_dead(); }
  const holder& current() const { return *current_.load(); }
  void fill(holder& next) { current_ = &next; }

  /// Drops the actor's handles, which ends an idle one on this thread. Nothing may be sending to
  /// it.
  void let_go() {
    if (holder* held = current_.load()) {
      held->expect_exit();
      held->typed = nullptr;
      held->handle = nullptr;
    }
  }

private:
  std::atomic<holder*> current_{nullptr};
};

/// Spawns a job's actors and carries their messages. It monitors the supervisor, as the control
/// plane does the broker.
class caf_driver final : public caf_job {
public:
  /// `own` is null in an application's system.
  caf_driver(std::unique_ptr<own_system> own, caf::actor_system& system, settings chosen)
      : own_system_(std::move(own)), system_(system),
        ranks_(static_cast<std::size_t>(chosen.ranks)),
        job_(std::move(chosen), *this, start_caf_broker) {
    try {
      for (int index = 0; index < job_.size(); ++index)
        spawn_rank(index);
      spawn_supervisor();
      job_.open();
    } catch (...) {
      // The caller may be an actor on the only worker, which the ranks would need to read a
      // message.
      stop_supervision();
      std::ranges::for_each(ranks_, &role<rank_actor>::let_go);
      stop_actors();
      throw;
    }
  }

  caf_driver(const caf_driver&) = delete;
  caf_driver& operator=(const caf_driver&) = delete;
  ~caf_driver() override { stop_actors(); }

  bool stop(std::chrono::milliseconds limit) override { return stop_actors(clock::now() + limit); }
  job& driven() override { return job_; }
  caf::actor rank_handle(int index) const override { return ranks_.at(index).current().handle; }
  caf::actor progress_handle() const override { return progress_.current().handle; }
  caf::actor supervisor_handle() const override { return supervisor_.current().handle; }

private:
  void to_rank(int index, rank_message message) override {
    rank_protocol::send(ranks_[index].current().typed, std::move(message));
  }

  void to_progress_actor(int index, engine_message message) override {
    progress_protocol::send(progress_.current().typed, index, std::move(message));
  }

  void to_supervisor(int from, supervisor_message message) override {
    supervisor_protocol::send(supervisor_.current().typed, from, std::move(message));
  }

  void start_progress_actor() override {
    if (progress_.is_filled())
      return;
    spawn_progress_actor();
    send_message(supervisor_.current().typed, job_.process(), monitor_actors{});
  }

  void replace_dead_actors() override {
    for (int index = 0; index < job_.size(); ++index)
      if (ranks_[index].is_dead())
        spawn_rank(index);
    if (progress_.is_dead())
      spawn_progress_actor();
    if (supervisor_.is_dead())
      spawn_supervisor();
    send_message(supervisor_.current().typed, job_.process(), monitor_actors{});
  }

  template <caf::spawn_options Options, class Actor, class... Arguments>
  std::shared_ptr<actor_record> spawn(role<Actor>& filled, actor_records& records, int rank,
                                      const char* part, Arguments... arguments) {
    auto record = std::make_shared<typename role<Actor>::holder>(rank, part);
    records.add(record, [&] {
      record->typed = system_.spawn<Actor, Options>(job_, record, arguments...);
      record->handle = caf::actor_cast<caf::actor>(record->typed);
    });
    filled.fill(*record);
    return record;
  }

  void spawn_rank(int index) {
    spawn<caf::lazy_init>(ranks_[index], supervised_, job_.rank_at(index), "its actor", index);
  }

  void spawn_progress_actor() {
    spawn<caf::detached>(progress_, supervised_, internal_failure::whole_process,
                         "the progress actor");
  }

  void spawn_supervisor() {
    std::shared_ptr<actor_record> record = spawn<caf::detached>(
        supervisor_, supervisors_, internal_failure::whole_process, "the supervisor", &supervised_);
    until_allocated([&] {
      record->handle->attach_functor(
          [weak = std::weak_ptr{record}, failure = job_.failure()](const caf::error& reason) {
            if (std::shared_ptr<actor_record> dead = weak.lock())
              dead->report_death(*failure, reason);
          });
    });
  }

  void stop_supervision() {
    job_.close();
    supervisors_.stop_all(actor_record::never);
  }

  /// The job must outlive every handler of its actors.
  bool stop_actors(clock::time_point deadline = actor_record::never) {
    stop_supervision();
    return supervised_.stop_all(deadline);
  }

  std::unique_ptr<own_system> own_system_;
  caf::actor_system& system_;
  actor_records supervisors_;
  actor_records supervised_;
  role<supervisor_actor> supervisor_;
  role<progress_actor> progress_;
  std::vector<role<rank_actor>> ranks_;
  job job_;
};

} // namespace

std::unique_ptr<job_driver> start_job(settings chosen) {
  return or_cannot_start([&] {
    auto own = std::make_unique<own_system>(std::max(2, std::min(chosen.ranks, chosen.cores)),
                                            chosen.stack_size);
    caf::actor_system& system = own->get();
    auto started = std::make_unique<caf_driver>(std::move(own), system, std::move(chosen));
    own_system::leave_thread();
    return started;
  });
}

std::unique_ptr<caf_job> start_job_in(caf::actor_system& system, settings chosen) {
  return or_cannot_start(
      [&] { return std::make_unique<caf_driver>(nullptr, system, std::move(chosen)); });
}

} // namespace actors::detail
