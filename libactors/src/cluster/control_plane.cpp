#include "cluster/control_plane.hpp"

namespace actors::detail {

namespace {

std::shared_ptr<descriptor> shared(descriptor owned) {
  return owned ? std::make_shared<descriptor>(std::move(owned)) : nullptr;
}

} // namespace

control_plane::control_plane(broker_factory start_broker, internal_failure& failure,
                             std::string_view secret, int process, int processes)
    : failure_(failure),
      table_(key_from(secret), process, processes,
             {.on_event = [this](connection_event event) { take(std::move(event)); },
              .on_verdict = [this](verdict& arrived) { add_cause(arrived); },
              .on_left =
                  [this] {
                    std::scoped_lock lock{mutex_};
                    has_left_ = true;
                    changed_.notify_one();
                  },
              .on_shortage =
                  [this] {
                    failure_.report(internal_failure::whole_process, "a connection",
                                    std::current_exception());
                  }}),
      broker_(start_broker(table_, failure)),
      ticker_([this](const std::stop_token& stop) { tick_until(stop); }) {}

// Closing a socket with unread data resets it, and the peer would lose what it had not read yet.
control_plane::~control_plane() {
  constexpr std::chrono::seconds patience{1};
  close();
  if (broker_->has_died())
    return;
  failure_.guard(internal_failure::whole_process, "the broker",
                 [&] { broker_->send(leave_peers{}); });
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, patience, [this] { return has_left_; });
}

void control_plane::tick_until(const std::stop_token& stop) {
  failure_.guard(internal_failure::whole_process, "the broker's clock", [&] {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock{mutex};
    constexpr auto ticks_per_check = connection_table::tick_length / tick_length;
    for (std::int64_t ticks = 1;
         !never.wait_for(lock, stop, tick_length, [&] { return stop.stop_requested(); }); ++ticks) {
      if (ticks % ticks_per_check == 0)
        broker_->send(check_peers{});
      std::scoped_lock handling{mutex_};
      on_tick_();
    }
  });
}

void control_plane::listen(descriptor listener) {
  broker_->send(accept_connections{shared(std::move(listener))});
}

connection_id control_plane::call(descriptor socket) {
  connection_id id = ++last_called_;
  broker_->send(add_connection{id, shared(std::move(socket))});
  return id;
}

void control_plane::send(connection_id to, control_message message) {
  broker_->send(send_to_peer{to, std::move(message)});
}

void control_plane::watch(connection_id id, descriptor process) {
  broker_->send(watch_peer{id, shared(std::move(process))});
}

void control_plane::take(connection_event event) {
  std::scoped_lock lock{mutex_};
  if (on_event_) {
    on_event_(std::move(event));
  } else {
    events_.push_back(std::move(event));
    changed_.notify_one();
  }
}

std::optional<connection_event> control_plane::next(seconds limit) {
  if (failure_.has_occurred())
    throw error{"the job cannot start: " + failure_.text()};
  std::unique_lock lock{mutex_};
  if (!changed_.wait_for(lock, limit, [this] { return !events_.empty(); }))
    return std::nullopt;
  connection_event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

void control_plane::open(std::vector<connection_event> earlier, handler on_event,
                         std::function<void()> on_tick) {
  std::scoped_lock lock{mutex_};
  for (connection_event& each : earlier)
    on_event(std::move(each));
  for (; !events_.empty(); events_.pop_front())
    on_event(std::move(events_.front()));
  on_event_ = std::move(on_event);
  on_tick_ = std::move(on_tick);
}

void control_plane::close() {
  open({}, [](const connection_event& /*unheard*/) {}, [] {});
}

void control_plane::keep_cause(int rank, std::exception_ptr cause) {
  std::scoped_lock lock{causes_mutex_};
  causes_[rank] = std::move(cause);
}

void control_plane::add_cause(verdict& arrived) {
  std::scoped_lock lock{causes_mutex_};
  for (int rank : arrived.suspects)
    if (arrived.kind == fault::failed && !arrived.cause && causes_.contains(rank))
      arrived.cause = causes_[rank];
}

} // namespace actors::detail
