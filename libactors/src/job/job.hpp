#pragma once

#include "cluster/peer_router.hpp"
#include "diagnostics/status.hpp"
#include "diagnostics/wait_summary.hpp"
#include "job/inbox_timer.hpp"
#include "job/job_driver.hpp"
#include "job/watchdog.hpp"
#include "supervision/supervisor.hpp"

namespace actors::detail {

class host_segment;

/// Is told how a body has come out, on the supervisor's thread. Neither function may throw.
struct body_handlers {
  using handler = std::function<void(std::shared_ptr<const verdict>)>;

  /// All ranks have ended. It takes the first verdict that the job has not recovered from, or null.
  handler on_end;
  /// If it is set: the job has that verdict, and some ranks run on that may never end.
  handler on_stragglers = nullptr;
};

/// One process's part of a job. It makes the ranks' states, and connects them and the supervisor to
/// each other, to the other processes and to the job's owner. The actors themselves are the
/// driver's.
class job final : private supervisor_port {
public:
  /// Meets the other processes, and throws what `assemble` does. Throws `usage_error` if a file
  /// that the settings name cannot be written.
  job(settings chosen, job_driver& driver, broker_factory start_broker);
  job(const job&) = delete;
  job& operator=(const job&) = delete;

  /// It must be closed, and its actors must have ended.
  ~job();

  /// The ranks in this process.
  int size() const { return settings_.ranks; }

  // For the job's owner.

  /// Has all ranks run `work`, once the last body has ended. `request` is as in `run_body`. If it
  /// throws, the job must be ended or failed.
  void assign(body& work, std::string_view request, body_handlers tell);

  /// Has a rank's actor do `task` before any body that is assigned later.
  void send_task(int index, rank_task task) { driver_.to_rank(index, std::move(task)); }

  /// Breaks every communicator of the body under way.
  void cancel() noexcept { tell_supervisor(cancel_job{}); }

  // For the driver.

  /// Messages flow between these two. `close` may follow an `open` that threw, or none.
  void open();
  void close();

  /// A rank's actor owns its state for as long as it lives. It gives it back when it ends, for a
  /// successor or for the job's end.
  std::unique_ptr<local_rank> take_rank(int index) { return std::move(unowned_ranks_[index]); }
  void give_back(int index, std::unique_ptr<local_rank> state) {
    unowned_ranks_[index] = std::move(state);
  }

  /// The state for a new supervisor actor.
  std::unique_ptr<supervisor> make_supervisor();

  engine& engine_of(int index) { return *engines_[index]; }
  int rank_at(int index) const { return peers_.where.own().first_rank + index; }
  int process() const { return peers_.where.self(); }
  const std::shared_ptr<internal_failure>& failure() const { return failure_; }

private:
  void send_to_rank(int rank, rank_order order) override;
  void send_to_neighbour(int process, link_message message) override;
  seconds now() override { return clock::now().time_since_epoch(); }
  void hurry() override { watchdog_.hurry(); }
  void keep_ticking(bool is_wanted) override { keeps_ticking_ = is_wanted; }
  void warn(const std::string& text) override { settings_.log(log_level::warning, text); }
  void show_status(status_reply reply) override {
    status_.deliver(std::move(reply.text), reply.with_stacks);
  }
  std::optional<wait_accounts> take_waits() override;
  void add_waits(const wait_accounts& accounts) override;
  void save_report(const verdict& outcome) override;
  void warn_of_stragglers(const std::string& text, const verdict& outcome) override;
  void write_off(int process) override;
  void on_conclusion(const body_concluded& reached, int leader, bool is_excluded) override;
  void end_body(std::shared_ptr<const verdict> outcome) override;

  int index_of(int rank) const { return rank - rank_at(0); }
  void tell_supervisor(supervisor_message message) noexcept {
    tell_supervisor(process(), std::move(message));
  }
  void tell_supervisor(int from, supervisor_message message) noexcept;
  void tell_rank(int rank, engine_message message) noexcept;
  void send_to_engine(int index, engine_message message);
  void keep_cause(const supervisor_message& message) const;
  void on_look(bool has_stall) noexcept;
  void end_after_failure();
  void count_as_running(int change) const;

  // In job_setup.cpp.
  bool has_own_cores() const;
  std::shared_ptr<job_context> make_context();
  peer_router::recipients make_recipients();
  void make_ranks();

  settings settings_;
  supervision_settings supervision_;
  job_driver& driver_;
  std::shared_ptr<internal_failure> failure_ = std::make_shared<internal_failure>();
  cluster peers_;
  peer_router router_;
  std::shared_ptr<wait_summary> summary_;
  bool has_all_summaries_ = peers_.where.self() == 0;
  std::shared_ptr<job_context> context_;
  std::shared_ptr<host_segment> segment_;
  std::vector<std::shared_ptr<engine>> engines_;
  std::vector<device_call_order*> gpu_calls_;
  std::vector<std::unique_ptr<local_rank>> unowned_ranks_;
  int supervisors_ = 0;
  bool is_open_ = false;
  std::atomic<bool> uses_progress_actor_{false};

  /// The latest body. Its handlers are empty once they have been called.
  std::mutex body_mutex_;
  run_body body_;
  body_handlers tell_owner_;

  /// These two belong to the watchdog.
  std::shared_ptr<const verdict> failure_verdict_;
  bool has_warned_of_failure_ = false;
  std::atomic<bool> keeps_ticking_{false};
  watchdog watchdog_;
  inbox_timer inbox_timer_{
      [this](int rank) { engine_of(index_of(rank)).receive(inbox_timeout{}); }};
  status_service status_;
  std::shared_ptr<void> signal_handlers_;
};

} // namespace actors::detail
