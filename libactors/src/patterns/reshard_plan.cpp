#include "patterns/reshard_plan.hpp"

#include <algorithm>

namespace actors::patterns {

namespace {

/// Whether `wanted` splits an axis of the array that `layout` leaves whole.
bool is_free(const roles& layout, role wanted) {
  return wanted >= 0 && std::ranges::count(layout, wanted) == 0;
}

/// The mesh axes along which elements change their owner. A block that becomes a term stays.
std::vector<std::size_t> traveled_axes(const roles& from, const roles& to) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < from.size(); ++axis)
    if (from[axis] >= 0 && to[axis] != from[axis] && to[axis] != holds_terms)
      axes.push_back(axis);
  return axes;
}

class planner {
public:
  planner(roles from, const roles& to) : now_(std::move(from)), to_(to) {}

  void add_sums(std::size_t dimensions);
  void add_moves();
  std::vector<reshard_step> take() { return std::move(steps_); }

private:
  bool needs_sum(std::size_t axis) const {
    return now_[axis] == holds_terms && to_[axis] != holds_terms;
  }

  void slice();
  void sum(std::size_t axis, role result);
  void move_to(const roles& next);

  roles now_;
  const roles& to_;
  std::vector<reshard_step> steps_;
};

void planner::slice() {
  roles sliced = now_;
  for (std::size_t axis = 0; axis < now_.size(); ++axis)
    if (now_[axis] == holds_copies && is_free(now_, to_[axis]))
      sliced[axis] = to_[axis];
  if (sliced != now_)
    move_to(sliced);
}

void planner::sum(std::size_t axis, role result) {
  now_[axis] = result;
  steps_.push_back(
      {result >= 0 ? reshard_method::reduce_scatter : reshard_method::all_reduce, {axis}, now_});
}

void planner::add_sums(std::size_t dimensions) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < now_.size(); ++axis)
    if (needs_sum(axis))
      axes.push_back(axis);
  if (axes.empty())
    return;
  slice();
  for (std::size_t axis : axes)
    if (is_free(now_, to_[axis]))
      sum(axis, to_[axis]);
  // Where the wanted axis is taken, scattering along any other still halves the traffic.
  for (std::size_t axis : axes)
    for (role other = 0; other < static_cast<role>(dimensions); ++other)
      if (needs_sum(axis) && to_[axis] >= 0 && is_free(now_, other))
        sum(axis, other);
  for (std::size_t axis : axes)
    if (needs_sum(axis))
      sum(axis, holds_copies);
}

void planner::move_to(const roles& next) {
  std::vector<std::size_t> along = traveled_axes(now_, next);
  reshard_method method = reshard_method::all_to_all;
  if (along.empty())
    method = reshard_method::local;
  else if (along.size() == 1 && next[along.front()] == holds_copies)
    method = reshard_method::all_gather;
  steps_.push_back({method, std::move(along), next});
  now_ = next;
}

void planner::add_moves() {
  roles next = to_;
  std::vector<std::size_t> along = traveled_axes(now_, to_);
  if (along.size() > 1)
    for (std::size_t axis : along)
      if (to_[axis] == holds_copies && is_free(to_, now_[axis]))
        next[axis] = now_[axis];
  if (next != now_ || (steps_.empty() && now_ == to_))
    move_to(next);
  for (std::size_t axis : traveled_axes(now_, to_)) {
    next[axis] = holds_copies;
    move_to(next);
  }
}

} // namespace

std::vector<reshard_step> plan_reshard(const roles& from, const roles& to, std::size_t dimensions) {
  planner plan{from, to};
  plan.add_sums(dimensions);
  plan.add_moves();
  return plan.take();
}

} // namespace actors::patterns
