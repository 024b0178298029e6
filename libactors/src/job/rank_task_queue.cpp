#include "job/rank_task_queue.hpp"

namespace actors::detail {

void rank_task_queue::hold(int rank, task work, bool is_from_rank) {
  held_.push_back({rank, std::move(work), is_from_rank});
}

void rank_task_queue::release() {
  while (!held_.empty() && !has_any_thrown_) {
    int rank = held_.front().rank;
    std::list<entry>& due = busy_[rank].due;
    due.splice(due.end(), held_, held_.begin());
    start_next(rank);
  }
}

void rank_task_queue::start_next(int rank) {
  rank_state& state = busy_.at(rank);
  if (!state.running.empty() || (has_any_thrown_ && !state.due.empty()))
    return;
  if (state.due.empty()) {
    busy_.erase(rank);
    return;
  }
  state.running.splice(state.running.end(), state.due, state.due.begin());
  state.since = std::chrono::steady_clock::now();
  start_(rank, state.running.front().work);
}

void rank_task_queue::on_end(int rank, bool has_thrown) {
  rank_state& state = busy_.at(rank);
  if (has_thrown) {
    state.has_thrown = true;
    has_any_thrown_ = true;
  } else {
    state.running.clear();
    start_next(rank);
  }
}

rank_task_queue::concern rank_task_queue::first_concern() const {
  concern first{.name = {}, .since = time_point::max()};
  for (const auto& [rank, state] : busy_) {
    if (state.has_thrown)
      return {state.running.front().work->name(), true, state.since};
    if (!state.running.empty() && state.since < first.since)
      first = {state.running.front().work->name(), false, state.since};
  }
  return first;
}

std::list<rank_task_queue::entry> rank_task_queue::reset() noexcept {
  std::list<entry> ended;
  for (auto& [rank, state] : busy_) {
    ended.splice(ended.end(), state.running);
    held_.splice(held_.begin(), state.due);
  }
  for (auto next = held_.begin(); next != held_.end();)
    if (auto each = next++; each->is_from_rank)
      ended.splice(ended.end(), held_, each);
  busy_.clear();
  has_any_thrown_ = false;
  return ended;
}

} // namespace actors::detail
