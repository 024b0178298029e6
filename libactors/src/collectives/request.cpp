#include "actors/request.hpp"

#include "collectives/request_state.hpp"

namespace actors {

namespace {

/// Waits as the engine does, and meanwhile runs the handlers of `served`.
std::size_t wait_serving(detail::engine& owner, std::span<const detail::call_list> requests,
                         detail::wait_rule rule, detail::served_inboxes served) {
  std::ranges::for_each(served, &detail::served_inbox::serve);
  for (;;) {
    std::optional<std::size_t> ended = owner.wait(requests, rule, served);
    std::ranges::for_each(served, &detail::served_inbox::serve);
    if (ended)
      return *ended;
    // Or every batch of messages would cost a pass over the requests that are over.
    if (rule == detail::wait_rule::all)
      owner.with_lock([&] {
        while (requests.size() > 1 &&
               std::ranges::all_of(requests.front(), &detail::pending_call::is_over))
          requests = requests.subspan(1);
      });
  }
}

/// The unfinished ones among some requests.
struct outstanding {
  void add(detail::request_state* state, std::size_t index) {
    if (state == nullptr || state->is_finished())
      return;
    if (!states.empty() && &state->owner() != &states.front()->owner())
      throw usage_error{"requests that are waited for together must belong to one rank"};
    states.push_back(state);
    calls.push_back(state->calls());
    indices.push_back(index);
    if (detail::served_inbox* inbox = state->served();
        inbox != nullptr && std::ranges::count(served, inbox) == 0)
      served.push_back(inbox);
  }

  std::size_t wait(detail::wait_rule rule) const {
    return wait_serving(states.front()->owner(), calls, rule, served);
  }

  std::vector<detail::request_state*> states;
  std::vector<detail::call_list> calls;
  std::vector<std::size_t> indices;
  std::vector<detail::served_inbox*> served;
};

} // namespace

void detail::request_deleter::operator()(request_state* state) const noexcept {
  delete state;
}

void request::wait() {
  if (!state_)
    return;
  detail::call_list calls = state_->calls();
  detail::served_inbox* inbox = state_->served();
  if (!state_->is_finished())
    wait_serving(state_->owner(), {&calls, 1}, detail::wait_rule::all,
                 {&inbox, inbox != nullptr ? 1U : 0U});
  await_resume();
}

void request::wait_on(stream_handle stream) {
  if (!state_)
    return;
  state_->settle_for_launch();
  wait();
  state_->hold_back(stream);
}

bool request::test() {
  if (state_ && !state_->is_finished()) {
    bool is_over = state_->owner().test(state_->calls());
    if (detail::served_inbox* inbox = state_->served())
      inbox->serve();
    if (!is_over)
      return false;
  }
  await_resume();
  return true;
}

bool request::await_suspend(std::coroutine_handle<> waiter) {
  return !state_->is_finished() && state_->suspend(waiter);
}

void request::await_resume() {
  if (!state_)
    return;
  state_->resume();
  state_->finish();
  detail::throw_if_aborted(state_->owner(), state_->calls());
}

std::unique_ptr<detail::held_values> request::release_values() {
  wait();
  if (state_ && state_->is_cancelled())
    throw usage_error{"the result has no value: its receive was cancelled"};
  std::unique_ptr<detail::held_values> values = state_ ? state_->release_values() : nullptr;
  if (!values)
    throw usage_error{"the result has no value: it was taken before, or no call was started"};
  return values;
}

void detail::wait_all(std::span<request* const> requests) {
  outstanding open;
  for (request* each : requests)
    open.add(each->state_.get(), 0);
  std::exception_ptr from_inbox;
  try {
    if (!open.states.empty())
      open.wait(wait_rule::all);
  } catch (const group_error&) {
    from_inbox = std::current_exception();
    open.served.clear();
    open.wait(wait_rule::all);
  }
  for (request_state* each : open.states)
    each->finish();
  if (from_inbox)
    std::rethrow_exception(from_inbox);
  for (request* each : requests)
    each->await_resume();
}

std::size_t detail::wait_any(std::span<request* const> requests) {
  outstanding open;
  for (std::size_t index = 0; index < requests.size(); ++index)
    open.add(requests[index]->state_.get(), index);
  if (open.states.empty())
    throw usage_error{"wait_any has no unfinished request to wait for"};
  std::size_t index = open.indices[open.wait(wait_rule::any)];
  requests[index]->await_resume();
  return index;
}

} // namespace actors
