#pragma once

#include "actors/detail/export.hpp"
#include "actors/device_span.hpp"
#include "actors/error.hpp"

#include <array>
#include <concepts>
#include <coroutine>
#include <memory>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

namespace actors {

class request;

namespace detail {

class cancellation;
class request_state;

struct request_deleter {
  ACTORS_EXPORT void operator()(request_state* state) const noexcept;
};

using request_handle = std::unique_ptr<request_state, request_deleter>;

/// The values that a non-blocking call reads and writes on its caller's behalf.
struct ACTORS_EXPORT held_values {
  virtual ~held_values() = default;
};

template <class T>
struct held_result : held_values {
  virtual T take() = 0;
};

ACTORS_EXPORT void wait_all(std::span<request* const> requests);
ACTORS_EXPORT std::size_t wait_any(std::span<request* const> requests);

template <class Range>
concept request_range = std::ranges::input_range<Range> &&
                        std::derived_from<std::ranges::range_value_t<Range>, request>;

template <request_range Range>
std::vector<request*> addresses_of(Range& requests) {
  std::vector<request*> addresses;
  addresses.reserve(static_cast<std::size_t>(std::ranges::distance(requests)));
  for (request& each : requests)
    addresses.push_back(&each);
  return addresses;
}

} // namespace detail

/// A call in flight. It advances while its rank computes, and its buffers belong to it until it is
/// finished: by `wait`, `wait_on`, `co_await`, `cancel`, or a `test` that returns true.
///
/// Dropping it unfinished fails the rank, and returns only once no peer can touch the buffers.
class ACTORS_EXPORT [[nodiscard]] request {
public:
  /// A request that is already finished.
  request() = default;

  /// @private
  explicit request(detail::request_handle state) noexcept : state_(std::move(state)) {}

  /// Returns when the call is complete.
  /// @wait_errors
  void wait();

  /// Returns once a call on device memory is queued on the GPU, and makes later work on `stream`
  /// see its result. Its buffers must last until that work. For host memory it is `wait`.
  /// @param stream The stream that is to follow the call.
  /// @wait_errors
  void wait_on(stream_handle stream);

  /// Whether the call is complete. It never waits.
  /// @throws group_error if it never will be.
  bool test();

  /// Finishes a receive, by taking it back unless a send has matched it. Returns true if it was
  /// taken back: its buffer is untouched, and the next send goes to the next receive. Returns false
  /// once the message is here, as after `wait`. It does not wait for the peer's body.
  /// @throws usage_error unless this is one receive into host memory.
  /// @wait_errors
  bool cancel();

  /// `cancel` for a coroutine: `bool is_cancelled = co_await pending.async_cancel();`.
  /// @throws usage_error unless this is one receive into host memory.
  detail::cancellation async_cancel();

  /// @private
  bool await_ready() const noexcept { return state_ == nullptr; }

  /// @private
  bool await_suspend(std::coroutine_handle<> waiter);

  /// @private
  void await_resume();

protected:
  /// Waits, then hands over the call's values. Throws `usage_error` the second time.
  std::unique_ptr<detail::held_values> release_values();

private:
  friend class detail::cancellation;
  friend void detail::wait_all(std::span<request* const> requests);
  friend std::size_t detail::wait_any(std::span<request* const> requests);

  detail::request_handle state_;
};

namespace detail {

/// Waits for a request that is being cancelled, and yields whether it was.
class ACTORS_EXPORT [[nodiscard]] cancellation {
public:
  explicit cancellation(request& pending) : pending_(pending) {}

  bool await_ready() const noexcept { return pending_.await_ready(); }
  bool await_suspend(std::coroutine_handle<> waiter) { return pending_.await_suspend(waiter); }
  bool await_resume();

private:
  request& pending_;
};

} // namespace detail

/// A call in flight that yields a value.
template <class T>
class [[nodiscard]] result : public request {
public:
  /// A result of no call, which has no value.
  result() = default;

  /// @private
  explicit result(detail::request_handle state) noexcept : request(std::move(state)) {}

  /// Waits and returns the value. `co_await` does the same in a coroutine.
  /// @throws usage_error if the value was taken before, the call was cancelled, or there was none.
  /// @wait_errors
  T get() { return static_cast<detail::held_result<T>&>(*release_values()).take(); }

  /// @private
  T await_resume() {
    request::await_resume();
    return get();
  }
};

/// Finishes all of `requests`, and only then throws the first verdict, if there is one.
/// @param requests A range of requests or results.
/// @throws usage_error unless they belong to one rank.
/// @wait_errors
template <detail::request_range Range>
void wait_all(Range&& requests) {
  detail::wait_all(detail::addresses_of(requests));
}

/// `wait_all` for requests and results of different types.
/// @param requests Those to finish.
/// @throws usage_error unless they belong to one rank.
/// @wait_errors
template <std::derived_from<request>... Requests>
void wait_all(Requests&... requests) {
  detail::wait_all(std::array<request*, sizeof...(Requests)>{&requests...});
}

/// Finishes one of `requests` and returns its index. It passes over those already finished.
/// @param requests A range of requests or results.
/// @throws usage_error if all are finished, or they do not belong to one rank.
/// @wait_errors
template <detail::request_range Range>
std::size_t wait_any(Range&& requests) {
  return detail::wait_any(detail::addresses_of(requests));
}

/// `wait_any` for requests and results of different types.
/// @param requests Those to choose from.
/// @throws usage_error if all are finished, or they do not belong to one rank.
/// @wait_errors
template <std::derived_from<request>... Requests>
std::size_t wait_any(Requests&... requests) {
  return detail::wait_any(std::array<request*, sizeof...(Requests)>{&requests...});
}

} // namespace actors
