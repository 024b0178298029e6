#include "job/rank_task_queue.hpp"

namespace actors::detail {

void rank_task_queue::hold(int rank, task work, bool is_from_rank) {
  held_.push_back({rank, std::move(work), is_from_rank});
}

void rank_task_queue::release() {
  while (!held_.empty() && !has_any_thrown_) {
    int rank = held_.front().rank;
    busy_[rank].due.push_back(std::move(held_.front()));
    held_.pop_front();
    start_next(rank);
  }
}

void rank_task_queue::start_next(int rank) {
  rank_state& state = busy_.at(rank);
  if (state.running || (has_any_thrown_ && !state.due.empty()))
    return;
  if (state.due.empty()) {
    busy_.erase(rank);
    return;
  }
  state.running = std::move(state.due.front().work);
  state.due.pop_front();
  state.since = std::chrono::steady_clock::now();
  start_(rank, state.running);
}

void rank_task_queue::on_end(int rank, std::exception_ptr thrown) {
  rank_state& state = busy_.at(rank);
  if (thrown) {
    state.thrown = std::move(thrown);
    has_any_thrown_ = true;
  } else {
    state.running.reset();
    start_next(rank);
  }
}

rank_task_queue::concern rank_task_queue::first_concern() const {
  concern first{.name = {}, .since = time_point::max()};
  for (const auto& [rank, state] : busy_) {
    if (state.thrown)
      return {state.running->name(), true, state.since};
    if (state.running && state.since < first.since)
      first = {state.running->name(), false, state.since};
  }
  return first;
}

std::exception_ptr rank_task_queue::thrown_by(int rank) const {
  auto found = busy_.find(rank);
  return found != busy_.end() ? found->second.thrown : nullptr;
}

std::vector<rank_task_queue::task> rank_task_queue::reset() {
  std::vector<task> ended;
  for (auto& [rank, state] : std::exchange(busy_, {})) {
    if (state.running)
      ended.push_back(std::move(state.running));
    held_.insert(held_.begin(), state.due.begin(), state.due.end());
  }
  for (entry& each : std::exchange(held_, {})) {
    if (each.is_from_rank)
      ended.push_back(std::move(each.work));
    else
      held_.push_back(std::move(each));
  }
  has_any_thrown_ = false;
  return ended;
}

std::vector<rank_task_queue::task> rank_task_queue::take_held() {
  std::vector<task> all;
  for (entry& each : std::exchange(held_, {}))
    all.push_back(std::move(each.work));
  return all;
}

} // namespace actors::detail
