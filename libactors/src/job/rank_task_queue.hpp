#pragma once

#include "actors/detail/assignment.hpp"

#include <chrono>
#include <list>
#include <map>

namespace actors::detail {

/// A message to one rank of a service.
class rank_assignment {
public:
  virtual ~rank_assignment() = default;

  /// The message's type.
  virtual std::string_view name() const = 0;

  /// Handles the message and answers it. What it throws fails the rank.
  virtual void run(rank_context& self) = 0;

  /// Answers with a verdict, or if that is null with word that the service has stopped. A second
  /// answer is ignored.
  virtual void fail(const std::exception_ptr& verdict) = 0;
};

/// The messages to single ranks of a service. A rank is given one at a time, so that none runs on
/// state that an earlier one has left half changed. It has no lock.
class rank_task_queue {
public:
  using time_point = std::chrono::steady_clock::time_point;
  using task = std::shared_ptr<rank_assignment>;

  struct entry {
    int rank;
    task work;
    bool is_from_rank;
  };

  /// `start` has a rank run a task, and must lead to `on_end`.
  explicit rank_task_queue(std::function<void(int rank, task)> start) : start_(std::move(start)) {}

  /// A task waits until the next `release`. One that a rank has sent ends with these ranks.
  void hold(int rank, task work, bool is_from_rank);
  void release();

  /// After a task that threw, no other starts until `reset`.
  void on_end(int rank, bool has_thrown);

  /// Whether all that were released have run to their ends.
  bool is_idle() const { return busy_.empty(); }

  /// A task that has thrown, or else the one that has been running longest.
  struct concern {
    std::string_view name;
    bool has_thrown = false;
    time_point since;
  };

  /// It must not be idle.
  concern first_concern() const;

  /// The ranks are gone. Returns the tasks that they had begun or sent, and holds the rest for new
  /// ranks.
  std::list<entry> reset() noexcept;

  /// Returns the tasks that are held.
  std::list<entry> take_held() noexcept { return std::move(held_); }

private:
  struct rank_state {
    /// One or none.
    std::list<entry> running;
    time_point since;
    bool has_thrown = false;
    std::list<entry> due;
  };

  void start_next(int rank);

  std::function<void(int rank, task)> start_;
  std::list<entry> held_;
  /// By rank, for those that have a task.
  std::map<int, rank_state> busy_;
  bool has_any_thrown_ = false;
};

} // namespace actors::detail
