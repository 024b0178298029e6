#pragma once

#include "gpu/device_call_order.hpp"
#include "job/local_rank.hpp"
#include "supervision/supervisor.hpp"

namespace actors::detail {

class host_segment;

/// Carries a job's messages within a process. Those from one sender to one recipient arrive in
/// order. It knows a rank by its index among the ranks of the process.
class actor_sender {
public:
  /// Has the rank's `engine::receive` called.
  virtual void post(int index, mail item) = 0;
  /// Has the rank's `rank_runner::wake` called.
  virtual void wake(int index) = 0;
  /// Has `liaison::handle` called.
  virtual void tell(tidings item) = 0;

protected:
  ~actor_sender() = default;
};

/// The ranks of one process and their supervisor, without the actors that drive them.
class job {
public:
  /// Meets the other processes, and throws what `assemble` does. Throws `usage_error` if a file
  /// that the settings name cannot be written.
  job(settings chosen, actor_sender& post_office, broker_factory start_broker);
  job(const job&) = delete;
  job& operator=(const job&) = delete;

  /// No body may be running, and the courier must deliver nothing more.
  ~job();

  /// The courier is ready for what comes from other processes.
  void open();

  /// It is about to stop. No body may be running.
  void close();

  const settings& chosen() const { return settings_; }

  /// The ranks in this process.
  int size() const { return settings_.ranks; }

  engine& engine_of(int index) { return *engines_[index]; }
  local_rank& runner_of(int index) { return *runners_[index]; }
  supervisor_logic& overseer() { return liaison_; }

  /// Readies the ranks and the supervisor for `work`, which each runner is then to start. It counts
  /// as a turn of the supervisor.
  void prepare(body& work, end_handler on_end);

private:
  int index_of(int rank) const { return rank - peers_.where.own().first_rank; }
  void send(int rank, mail item);
  void receive(int process, connection_event event);

  void count_as_running(int change) const;
  bool has_own_cores() const;
  std::shared_ptr<job_context> make_context();
  std::vector<std::shared_ptr<engine>> make_engines();

  settings settings_;
  actor_sender& post_office_;
  cluster peers_;
  std::atomic<bool> is_ending_{false};
  std::shared_ptr<wait_summary> summary_;
  std::shared_ptr<job_context> context_;
  std::shared_ptr<host_segment> segment_;
  std::vector<device_call_order*> gpu_calls_;
  std::vector<std::shared_ptr<engine>> engines_;
  std::vector<std::unique_ptr<local_rank>> runners_;
  watchdog watchdog_;
  supervisor_logic liaison_;
  std::unique_ptr<local_service> status_;
};

} // namespace actors::detail
