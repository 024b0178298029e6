#pragma once

#include "job/job_driver.hpp"
#include "protocol/verdict.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

namespace actors::detail {

/// The queue of a long-lived group. It gives the ranks one assignment at a time, so all of them see
/// one order however many threads submit, and it answers every assignment exactly once.
class dispatcher {
public:
  using time_point = std::chrono::steady_clock::time_point;

  struct policy {
    std::function<std::unique_ptr<host>()> start_host;
    /// The most assignments that may wait behind the one under way.
    std::size_t queue_limit = std::numeric_limits<std::size_t>::max();
    /// How many times a verdict is met with new ranks, before one ends the group. If it is empty,
    /// the ranks carry on after any verdict.
    std::optional<int> restarts = std::nullopt;
    /// If set, makes the assignment that new ranks get before any other.
    std::function<std::unique_ptr<assignment>(dispatcher&)> make_setup = nullptr;
  };

  /// Starts the first host, and throws what that throws.
  explicit dispatcher(policy rules);

  void submit(std::unique_ptr<assignment> work, time_point deadline = time_point::max());

  /// Puts `work` at the head of the queue, however full that is.
  void submit_first(std::unique_ptr<assignment> work);

  /// Has a rank do `work` between assignments. It is dropped if the group ends first.
  void send_rank_task(int rank, rank_task work);

  /// Cancels the assignment under way and rejects the rest. It returns at once.
  void stop();

  /// Works through the queue on the caller's thread until the group is stopped or ended by a
  /// failure, which it returns. The ranks are gone by then.
  std::exception_ptr serve();

private:
  using lock = std::unique_lock<std::mutex>;

  struct queued {
    std::unique_ptr<assignment> work;
    time_point deadline;
  };

  std::exception_ptr serve_host(lock& held);
  std::exception_ptr run(std::unique_ptr<assignment> work, lock& held);
  void reject_overdue(lock& held);
  void end_host(lock& held);

  policy rules_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<host> host_;
  /// Whether the ranks have their state and no assignment, so that they can do rank tasks.
  bool takes_errands_ = false;
  std::deque<queued> queue_;
  /// No deadline in the queue is earlier.
  time_point next_deadline_ = time_point::max();
  bool is_running_ = false;
  std::vector<std::pair<int, rank_task>> held_errands_;
  bool is_stopped_ = false;
};

} // namespace actors::detail
