#pragma once

#include "announce/announced_rank.hpp"
#include "announce/announced_settings.hpp"
#include "job/job_driver.hpp"

#include <condition_variable>
#include <thread>

namespace actors::detail {

/// One process's part of a job of announced calls, from its start to the end of the process.
///
/// The rank's body only stands for the program, and ends when that has departed. A *keeper* thread
/// moves the rank's calls on while the program is elsewhere, and ends the process after a verdict.
class announced_job {
public:
  /// Meets the other processes. Throws as `start_job` does.
  static std::unique_ptr<announced_job> start(announced_settings chosen, const actors_hooks& hooks);

  announced_job() = default;
  announced_job(const announced_job&) = delete;
  announced_job& operator=(const announced_job&) = delete;

  /// Only after `finish` has returned true.
  ~announced_job();

  int rank() const { return rank_number_; }
  int size() const { return size_; }

  /// The rank; or null once the checks are over, and in a forked child. It does not return if a
  /// verdict ends the process.
  announced_rank* checked_rank() {
    bool is_on = fate_.load(std::memory_order_relaxed) == fate::checking || is_checking();
    return is_on && !is_forked() ? rank_.get() : nullptr;
  }

  // As in `announcer`.

  void settle();
  void fail(std::string_view message);
  void abandon();
  void depart();

  /// Waits for the job's end. Returns false if it will have none, and must be left as it is.
  bool finish();

private:
  enum class fate : std::uint8_t {
    checking,
    /// A verdict is about to end the process.
    doomed,
    /// The checks are over, and the process is left alone.
    released,
    /// All ranks have departed in good order.
    concluded,
  };

  /// The body waits until it is told to return or throw.
  struct stand_in {
    announced_job* job;
    void operator()(rank_context& /*self*/) const;
  };

  void set_up(announced_settings chosen, const actors_hooks& hooks);
  void hold_if_doomed() const;
  /// It holds too.
  bool is_checking() const;
  bool is_doomed_by_failure() const;
  bool is_forked() const { return forks.load(std::memory_order_relaxed) != forks_at_start_; }
  void await_agreement();
  void let_go(std::chrono::milliseconds patience);
  std::uint32_t wake_keeper();
  /// Returns false if it had ended.
  bool end_body(const std::exception_ptr& thrown);
  void on_outcome(const std::shared_ptr<const verdict>& outcome);
  /// Under the mutex.
  void set_fate(fate next);
  void print(const verdict& outcome);
  void keep();
  void prepare_to_end();

  /// How many forks have led to this process.
  static inline std::atomic<int> forks{0};

  int forks_at_start_ = forks;
  int rank_number_ = 0;
  int size_ = 1;
  std::shared_ptr<launcher_state> launcher_;
  std::atomic<fate> fate_{fate::checking};

  std::mutex mutex_;
  std::condition_variable fate_changed_;
  /// It is set before the fate, and only once.
  std::shared_ptr<const verdict> verdict_;
  bool has_failed_ = false;
  bool has_ended_body_ = false;
  std::promise<void> body_end_;
  std::future<void> body_ended_ = body_end_.get_future();
  std::atomic<std::uint32_t> has_begun_body_{0};
  typed_body<stand_in> body_{{this}};

  /// It changes to wake the keeper.
  std::atomic<std::uint32_t> wakeups_{0};
  /// The value of that when the keeper last found all calls agreed.
  std::atomic<std::uint32_t> agreed_at_{0};

  std::unique_ptr<announced_rank> rank_;
  std::unique_ptr<job_driver> driver_;
  std::shared_ptr<const void> crash_delay_;
  std::shared_ptr<const void> exit_action_;
  std::thread keeper_;
};

} // namespace actors::detail
