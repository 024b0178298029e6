#pragma once

#include "actors/error.hpp"

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace actors {

template <class T>
class task;

namespace detail {

struct task_promise_base {
  struct final_awaiter : std::suspend_always {
    std::coroutine_handle<> next;

    std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*self*/) const noexcept {
      return next;
    }
  };

  std::suspend_always initial_suspend() const noexcept { return {}; }
  final_awaiter final_suspend() const noexcept { return {{}, continuation}; }
  void unhandled_exception() noexcept { thrown = std::current_exception(); }

  std::coroutine_handle<> continuation = std::noop_coroutine();
  std::exception_ptr thrown;
};

template <class T>
struct task_promise : task_promise_base {
  task<T> get_return_object() noexcept;
  void return_value(T returned) { value.emplace(std::move(returned)); }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a task that did not throw has returned
  T take() { return std::move(*value); }

  std::optional<T> value;
};

template <>
struct task_promise<void> : task_promise_base {
  task<void> get_return_object() noexcept;
  void return_void() const noexcept {}
  void take() const noexcept {}
};

} // namespace detail

/// A coroutine of one rank. It starts when it is awaited, and hands its value or its exception to
/// the awaiter. It may await requests, results and other tasks.
/// Awaiting it a second time throws `usage_error`.
template <class T = void>
class [[nodiscard]] task {
public:
  /// @private
  using promise_type = detail::task_promise<T>;

  /// @private
  explicit task(std::coroutine_handle<promise_type> frame) noexcept : frame_(frame) {}
  task(task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}

  task& operator=(task&& other) noexcept {
    task taken{std::move(other)};
    std::swap(frame_, taken.frame_);
    return *this;
  }

  ~task() {
    if (frame_)
      frame_.destroy();
  }

  /// @private
  bool await_ready() const {
    if (!frame_ || frame_.done())
      throw usage_error{"a task can be awaited only once"};
    return false;
  }

  // The task runs inside this call until it first has to wait. One that ends without waiting thus
  // returns to its awaiter like a function, and a long loop of those does not grow the stack. Only
  // the rank's own actor resumes a task, so nothing can do so before the continuation is set.
  /// @private
  bool await_suspend(std::coroutine_handle<> awaiter) {
    frame_.resume();
    if (frame_.done())
      return false;
    frame_.promise().continuation = awaiter;
    return true;
  }

  /// @private
  T await_resume() {
    if (frame_.promise().thrown)
      std::rethrow_exception(frame_.promise().thrown);
    return frame_.promise().take();
  }

private:
  std::coroutine_handle<promise_type> frame_;
};

template <class T>
task<T> detail::task_promise<T>::get_return_object() noexcept {
  return task<T>{std::coroutine_handle<task_promise>::from_promise(*this)};
}

inline task<void> detail::task_promise<void>::get_return_object() noexcept {
  return task<void>{std::coroutine_handle<task_promise>::from_promise(*this)};
}

} // namespace actors
