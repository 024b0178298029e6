#include "collectives/collective_queue.hpp"

#include "protocol/text.hpp"

namespace actors::detail {

void collective_queue::push(pending_call& made, call_listener& listener) {
  // The tracker stays at the first breach, so that it can say what was expected there.
  if (script_ && !has_left_script_ && !script_->accept(made.made)) {
    has_left_script_ = true;
    made.standing = call_standing::off_script;
    listener.on_disagreement();
  }
  made.sequence = ++posted_;
  (empty() ? first_ : last_->next) = &made;
  last_ = &made;
  if (first_ == &made)
    begin_first(listener);
}

void collective_queue::begin_first(call_listener& listener) {
  is_halted_ = first_->standing != call_standing::open;
  try {
    if (!is_halted_)
      channel_->begin(first_->announced());
  } catch (...) {
    is_halted_ = true;
    listener.on_fault(*first_, std::current_exception());
  }
  if (first_->is_observed()) [[unlikely]]
    announced_at_ = clock::now();
}

// A call that has queued behind another keeps that one's holdup, if more of the wait went on it.
step_result collective_queue::advance_timed(effort allowed, clock::time_point announced_at) {
  clock::time_point now = clock::now();
  step_result result = channel_->advance(allowed);
  if (std::optional<int> last = channel_->last_arrival()) {
    holdup own{info_->ranks.at(*last), announced_at, now};
    if (*last != rank_ && own.since(awaited_at_) > first_->held_up.since(awaited_at_))
      first_->held_up = own;
    announced_at_.reset();
  }
  return result;
}

pace collective_queue::advance(effort allowed, call_listener& listener) {
  if (empty() || is_halted_)
    return pace::idle;
  step_result result = step_result::blocked;
  try {
    result = announced_at_ ? advance_timed(allowed, *announced_at_) : channel_->advance(allowed);
  } catch (...) {
    is_halted_ = true;
    listener.on_fault(*first_, std::current_exception());
  }

  if (result == step_result::disagreed) {
    is_halted_ = true;
    listener.on_disagreement();
  } else if (result == step_result::complete) {
    complete_first(listener);
    return pace::moved;
  }
  return result == step_result::moved      ? pace::moved
         : result == step_result::deferred ? pace::deferred
                                           : pace::idle;
}

void collective_queue::complete_first(call_listener& listener) {
  pending_call& done = *std::exchange(first_, first_->next);
  ++completed_;
  if (!empty())
    first_->held_up = done.held_up;
  listener.on_complete(done);
  if (!empty())
    begin_first(listener);
}

void collective_queue::remove(pending_call& aborted) {
  if (empty() || aborted.sequence > last_->sequence)
    return;
  last_ = nullptr;
  pending_call** place = &first_;
  while (*place != &aborted)
    place = &(last_ = *place)->next;
  *place = nullptr;
}

void collective_queue::follow(script lines) {
  if (script_)
    throw usage_error{"communicator " + in_quotes(info_->name) + " follows a protocol already"};
  script_.emplace(std::move(lines));
}

void collective_queue::stop_following() {
  if (script_ && script_->may_end() && !has_left_script_)
    script_.reset();
}

membership collective_queue::standing() const {
  return {.info = info_,
          .posted = posted_,
          .completed = completed_,
          .owed = owes_steps() ? expected() : ""};
}

} // namespace actors::detail
