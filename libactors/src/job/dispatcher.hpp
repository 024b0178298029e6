#pragma once

#include "job/job.hpp"
#include "job/other_processes.hpp"

#include <list>

namespace actors::detail {

/// The owner of a long-lived group, and its queue. It gives the ranks one assignment at a time, so
/// all of them see one order however many threads submit, and it answers every assignment once.
class dispatcher {
public:
  using time_point = std::chrono::steady_clock::time_point;

  struct policy {
    std::function<std::unique_ptr<job_driver>()> start_job;
    /// The most assignments that may wait behind the one under way.
    std::size_t queue_limit = std::numeric_limits<std::size_t>::max();
    /// How many times a verdict is met with new ranks, before one ends the group. If it is empty,
    /// the ranks carry on after any verdict.
    std::optional<int> restarts = std::nullopt;
    /// If set, makes the assignment that new ranks get before any other. `cause` has ended the
    /// last. It is called without the lock, since it may drop the last handle to its service.
    std::function<std::unique_ptr<assignment>(job&, generation, const std::exception_ptr& cause)>
        make_setup = nullptr;
    std::string_view setup_name = {};
    /// If set, is told under the lock that ranks are being called off.
    std::function<void(generation)> on_cancel = nullptr;
    /// If set, they start the ranks, and count the restarts.
    other_processes* others = nullptr;
  };

  explicit dispatcher(policy rules);

  /// Starts the first ranks, and throws what that throws. With other processes, `serve` does so.
  void start();

  /// `request` is as in `run_body`.
  void submit(std::unique_ptr<assignment> work, std::string_view request = {},
              time_point deadline = time_point::max());

  /// Has a rank do `work` after the assignment under way and before the next. If ranks of the
  /// generation `sender` have sent it, it does not reach their successors.
  void send_to_rank(int rank, rank_task_queue::task work, std::optional<generation> sender = {});

  /// For a dispatcher that does not lead: has its rank `index` of that generation do `work` now.
  void do_task(generation ranks, int index, rank_task_queue::task work,
               std::function<void(bool has_thrown)> on_end);

  /// A task that `rank` of that generation was given is over.
  void end_task(generation ranks, int rank, bool has_thrown);

  /// Resumes a coroutine that the rank `index` of `ranks` has suspended outside its engine.
  void resume(job& ranks, int index, std::coroutine_handle<> suspended);

  /// There is news from the other processes.
  void wake();

  /// Cancels the assignment under way and rejects the rest. It returns at once.
  void stop();

  /// Works through the queue on the caller's thread, from `start` until the group is stopped or
  /// ended by a failure, which it returns. All assignments are answered by then.
  std::exception_ptr serve();

  /// After `serve`, waits for the ranks that were left behind in an assignment.
  void await_stragglers();

private:
  using lock = std::unique_lock<std::mutex>;

  struct queued {
    std::unique_ptr<assignment> work;
    std::string_view request;
    time_point deadline;
  };

  /// The ranks of one generation.
  struct started_ranks {
    /// What they run. It is kept after its answer, for as long as stragglers are in it.
    std::unique_ptr<assignment> work;
    std::unique_ptr<job_driver> driver;
    bool is_running = false;
    std::optional<std::shared_ptr<const verdict>> outcome = {};
  };

  void start_ranks(lock& held, const std::exception_ptr& cause);
  std::exception_ptr serve_ranks(lock& held, const std::exception_ptr& cause);
  std::exception_ptr follow_orders(lock& held, const std::exception_ptr& cause);
  std::exception_ptr set_up(lock& held, const std::exception_ptr& cause);
  std::exception_ptr await_turn(lock& held);
  std::exception_ptr run(step what, std::unique_ptr<assignment> work, std::string_view request,
                         lock& held);
  std::exception_ptr await_outcome(started_ranks& ranks, lock& held);
  std::exception_ptr trouble() const { return rules_.others ? rules_.others->trouble() : nullptr; }
  void start_task(int rank, rank_task_queue::task work);
  void give_task(int index, rank_task_queue::task work, std::function<void(bool)> on_end);
  void wait(lock& held, time_point limit = time_point::max());
  void fail_undeliverable(lock& held);
  void reject_overdue(lock& held);
  void retire_ranks(lock& held, const std::exception_ptr& failure);
  void end_finished_ranks(lock& held, std::chrono::milliseconds patience);

  policy rules_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<queued> queue_;
  /// No deadline in the queue is earlier.
  time_point next_deadline_ = time_point::max();
  bool is_running_ = false;
  bool is_stopped_ = false;

  rank_task_queue tasks_;
  /// Tasks for lost ranks, each with the verdict that it has yet to be given.
  std::list<std::pair<rank_task_queue::task, std::exception_ptr>> undeliverable_;
  /// Whether the ranks have their state and no assignment from the queue.
  bool takes_tasks_ = false;
  /// Whether the server will look at the tasks again without being woken.
  bool is_watching_tasks_ = false;

  generation generation_ = 0;
  /// The present ranks, which may be none; and earlier ones that have yet to end, a list that only
  /// the server touches.
  std::list<started_ranks> present_;
  std::list<started_ranks> retired_;
};

} // namespace actors::detail
