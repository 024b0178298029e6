// `request::cancel`. The protocol is in transfer_matcher.hpp.

#include "actors/request.hpp"
#include "collectives/call_rules.hpp"
#include "collectives/request_state.hpp"

namespace actors {

namespace {

detail::pending_call& only_receive_in(detail::request_state& state) {
  detail::call_list calls = state.calls();
  if (calls.empty())
    throw usage_error{"only one receive can be cancelled, and this request has none"};
  const detail::call& made = calls.front().made;
  if (calls.size() != 1 || made.args.what != detail::operation::recv)
    refuse(made, "only a request for one receive can be cancelled");
  if (made.on_device)
    refuse(made, "a receive into device memory cannot be cancelled");
  return calls.front();
}

} // namespace

bool request::cancel() {
  if (state_ && !state_->is_finished() && state_->owner().kind() == detail::body_kind::coroutine)
    refuse(only_receive_in(*state_).made,
           "a coroutine must not block its worker; co_await the request's async_cancel()");
  detail::cancellation outcome = async_cancel();
  wait();
  return outcome.await_resume();
}

detail::cancellation request::async_cancel() {
  if (state_)
    state_->owner().cancel(only_receive_in(*state_));
  return detail::cancellation{*this};
}

bool detail::cancellation::await_resume() {
  pending_.await_resume();
  return pending_.state_ && pending_.state_->is_cancelled();
}

} // namespace actors
