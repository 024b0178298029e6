#include "cluster/join_node.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// How long a parent waits for its children to hang up after the go-ahead.
constexpr seconds parting_time{1};

} // namespace

bool join_node::take(connection_event& event) {
  if (forgotten_.contains(event.from)) {
    if (std::holds_alternative<disconnect>(event.what))
      forgotten_.erase(event.from);
    return true;
  }
  if (!take_first(event) && !take_other(event))
    return false;
  if (!refusal_ && !start_)
    proceed();
  return true;
}

void join_node::idle() {
  if (!refusal_ && !start_)
    on_idle();
  if (!refusal_ && !start_)
    proceed();
}

bool join_node::take_other(connection_event& event) {
  if (const auto* request = message_in<attach_request>(event)) {
    children_[event.from] = {request->process};
    on_attached(event.from, request->process);
    port_.send(event.from, attached{});
    if (everyone_)
      port_.send(event.from, *everyone_);
    if (start_)
      port_.send(event.from, *start_);
  } else if (children_.contains(event.from)) {
    take_from_child(event);
  } else if (const auto* hello = message_in<greeting>(event)) {
    neighbours_[hello->process] = event.from;
    check_connected();
  } else {
    return false;
  }
  return true;
}

void join_node::take_from_child(connection_event& event) {
  if (std::holds_alternative<disconnect>(event.what)) {
    int process = children_.extract(event.from).mapped().process;
    if (!start_)
      report({fault::lost, process});
  } else if (start_) {
    return;
  } else if (auto* ready = message_in<readiness>(event)) {
    children_[event.from].is_complete = ready->is_complete;
    on_prepared(std::move(ready->processes));
  } else if (const auto* trouble = message_in<join_trouble>(event)) {
    report(*trouble);
  }
}

bool join_node::connect(const std::vector<int>& neighbours, const std::vector<profile>& profiles) {
  neighbour_count_ = neighbours.size();
  for (int process : neighbours) {
    if (process > self_)
      continue;
    const profile& theirs = profiles[process];
    auto [id, problem] =
        process == 0 ? port_.call_first() : port_.call(theirs.address, theirs.port);
    if (id == 0) {
      report({fault::lost, process,
              fmt::format("cannot be reached by process {} {}; if it is running, set "
                          "ACTORS_ADVERTISE there to an address that the others can reach",
                          self_, problem)});
      return false;
    }
    neighbours_[process] = id;
    port_.send(id, greeting{self_});
  }
  return true;
}

void join_node::set_prepared(prepared_process own) {
  own_ = std::move(own);
  check_connected();
  proceed();
}

void join_node::check_connected() {
  if (own_ && neighbours_.size() == neighbour_count_ && !std::exchange(own_->is_connected, true))
    on_prepared({*own_});
}

void join_node::tell_children(const control_message& message) {
  for (const auto& [id, each] : children_)
    port_.send(id, message);
}

void join_node::publish(directory all) {
  if (!everyone_)
    tell_children(everyone_.emplace(std::move(all)));
}

void join_node::refuse(const denial& why) {
  if (!refusal_)
    tell_children(refusal_.emplace(why));
}

void join_node::begin(go_ahead start) {
  started_after_ = port_.waited();
  tell_children(start_.emplace(std::move(start)));
}

bool join_node::has_started() const {
  return start_ && (children_.empty() || port_.waited() > started_after_ + parting_time);
}

} // namespace actors::detail
