#pragma once

#include "actors/detail/assignment.hpp"
#include "actors/options.hpp"

#include <future>
#include <memory>

namespace actors {

namespace detail {

ACTORS_EXPORT std::exception_ptr make_cancelled_error();

template <class Function>
class promised_task final : public assignment {
public:
  using results = typename typed_body<Function>::results;

  explicit promised_task(Function function) : body_(std::move(function)) {}

  std::future<results> future() { return promise_.get_future(); }
  body& work() override { return body_; }

  void finish(const std::exception_ptr& verdict) override {
    if (verdict)
      promise_.set_exception(verdict);
    else if constexpr (std::is_void_v<results>)
      promise_.set_value();
    else
      promise_.set_value(body_.take());
  }

  void reject(rejection /*why*/) override { finish(make_cancelled_error()); }

private:
  typed_body<Function> body_;
  std::promise<results> promise_;
};

} // namespace detail

/// Ranks that outlive one task. They keep their communicators, devices and `rank_context::state`
/// between tasks, and use no core while they have none.
class ACTORS_EXPORT group {
public:
  /// Starts the ranks, which then wait for tasks.
  /// @param settings The job's options.
  /// @start_errors
  explicit group(const options& settings = {});
  group(group&& other) noexcept;
  group& operator=(group&& other) noexcept;

  /// Cancels, and returns when every rank has left the task under way.
  ~group();

  /// The ranks in this process.
  /// @moved_group_error
  int size() const;

  /// Queues `body` to run on every rank, as `run` would. Any thread may call it. Tasks run one at a
  /// time, in the order of their submission.
  ///
  /// The future holds the ranks' results, or the group's first verdict: after one, the tasks that
  /// follow still run, but on broken communicators.
  /// @param body Takes a `rank_context&`. The group keeps it until the task has ended.
  /// @moved_group_error
  template <class Body>
    requires std::invocable<const Body&, rank_context&>
  auto submit(Body body) {
    auto queued = std::make_unique<detail::promised_task<Body>>(std::move(body));
    auto future = queued->future();
    enqueue(std::move(queued));
    return future;
  }

  /// Makes every call of the task under way throw `cancelled_error`, now or when it is made, and
  /// gives that error to every task that has not started, now or later. It returns at once.
  /// @moved_group_error
  void cancel();

private:
  struct parts;

  parts& living() const;
  void enqueue(std::unique_ptr<detail::assignment> queued);

  std::unique_ptr<parts> parts_;
};

} // namespace actors
