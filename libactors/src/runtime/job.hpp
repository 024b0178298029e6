#pragma once

#include "runtime/rank_runner.hpp"
#include "runtime/supervisor.hpp"

namespace actors::detail {

/// Carries a job's messages. Those from one sender to one recipient arrive in order.
class courier {
public:
  /// Has the rank's `engine::receive` called.
  virtual void post(int rank, mail item) = 0;
  /// Has the rank's `rank_runner::wake` called.
  virtual void wake(int rank) = 0;
  /// Has `supervisor::handle` called.
  virtual void tell(news item) = 0;

protected:
  ~courier() = default;
};

/// The ranks of one process and their supervisor, without the actors that drive them.
class job {
public:
  /// Throws `usage_error` if a file that the settings name cannot be written.
  job(settings chosen, courier& post_office);
  job(const job&) = delete;
  job& operator=(const job&) = delete;

  /// No body may be running, and the courier must deliver nothing more.
  ~job();

  const settings& chosen() const { return settings_; }
  int size() const { return settings_.ranks; }

  engine& engine_of(int rank) { return *engines_[rank]; }
  rank_runner& runner_of(int rank) { return *runners_[rank]; }
  supervisor& overseer() { return supervisor_; }

  /// Readies the ranks and the supervisor for `work`, which each runner is then to start. It counts
  /// as a turn of the supervisor.
  void prepare(body& work, supervisor::end_handler on_end);

private:
  void close_device_queues();
  std::shared_ptr<job_context> make_context(courier& post_office) const;
  std::vector<std::shared_ptr<engine>> make_engines(courier& post_office) const;

  settings settings_;
  std::atomic<bool> is_ending_{false};
  std::shared_ptr<job_context> context_;
  std::vector<std::shared_ptr<engine>> engines_;
  std::vector<std::unique_ptr<rank_runner>> runners_;
  watchdog watchdog_;
  supervisor supervisor_;
};

} // namespace actors::detail
