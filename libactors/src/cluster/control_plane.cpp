#include "cluster/control_plane.hpp"

#include <future>

namespace actors::detail {

control_plane::control_plane(broker_factory start_broker, std::string_view secret, int process,
                             int processes)
    : table_(key_from(secret), process, processes,
             [this](connection_event event) {
               std::scoped_lock lock{mutex_};
               events_.push_back(std::move(event));
               changed_.notify_one();
             }),
      broker_(start_broker(table_)) {}

// Closing a socket with unread data resets it, and the peer would lose what it had not read yet.
control_plane::~control_plane() {
  constexpr std::chrono::seconds patience{1};
  close();
  broker_->post([this] {
    table_.leave([this] {
      std::scoped_lock lock{mutex_};
      has_left_ = true;
      changed_.notify_one();
    });
  });
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, patience, [this] { return has_left_; });
}

void control_plane::run(const std::function<void()>& work) {
  auto done = std::make_shared<std::promise<void>>();
  std::future<void> ended = done->get_future();
  broker_->post([&work, done] {
    work();
    done->set_value();
  });
  ended.wait();
}

void control_plane::listen(descriptor listener) {
  run([&] { broker_->listen(std::move(listener)); });
}

connection_id control_plane::call(descriptor connection) {
  connection_id id = 0;
  run([&] { table_.call(id = ++last_called_, std::move(connection)); });
  return id;
}

void control_plane::send(connection_id to, control_message message) {
  broker_->post([this, to, message = std::make_shared<control_message>(std::move(message))] {
    table_.send(to, *message);
  });
}

void control_plane::watch(connection_id id, descriptor process, seconds warn_after,
                          seconds lost_after) {
  run([&] { table_.watch(id, std::move(process), warn_after, lost_after); });
}

void control_plane::distrust(connection_id id) {
  broker_->post([this, id] { table_.distrust(id); });
}

std::optional<connection_event> control_plane::next(seconds limit) {
  std::unique_lock lock{mutex_};
  if (!changed_.wait_for(lock, limit, [this] { return !events_.empty(); }))
    return std::nullopt;
  connection_event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

void control_plane::open(std::vector<connection_event> earlier, connection_table::handler on_event,
                         verdict_registry::greeter on_verdict) {
  run([&] {
    for (connection_event& each : earlier)
      on_event(std::move(each));
    while (std::optional<connection_event> queued = next(seconds{0}))
      on_event(std::move(*queued));
    table_.set_handler(std::move(on_event));
    table_.verdicts().on_arrival = std::move(on_verdict);
  });
}

void control_plane::close() {
  open({}, [](const connection_event& /*unheard*/) {}, nullptr);
}

} // namespace actors::detail
