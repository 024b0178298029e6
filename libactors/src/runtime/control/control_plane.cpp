#include "runtime/control/control_plane.hpp"

#include <future>

namespace actors::detail {

control_plane::control_plane(broker_factory start_broker, std::string_view secret, int process,
                             int processes)
    : lines_(key_from(secret), process, processes,
             [this](line_event event) {
               std::scoped_lock lock{mutex_};
               events_.push_back(std::move(event));
               changed_.notify_one();
             }),
      broker_(start_broker(lines_)) {}

// Closing a socket with unread data resets it, and the peer would lose what it had not read yet.
control_plane::~control_plane() {
  constexpr std::chrono::seconds patience{1};
  close();
  broker_->post([this] {
    lines_.leave([this] {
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

line_id control_plane::call(descriptor connection) {
  line_id id = 0;
  run([&] { lines_.call(id = ++last_called_, std::move(connection)); });
  return id;
}

void control_plane::send(line_id to, control_message message) {
  broker_->post([this, to, message = std::make_shared<control_message>(std::move(message))] {
    lines_.send(to, *message);
  });
}

void control_plane::watch(line_id id, descriptor process, seconds warn_after, seconds lost_after) {
  run([&] { lines_.watch(id, std::move(process), warn_after, lost_after); });
}

void control_plane::distrust(line_id id) {
  broker_->post([this, id] { lines_.distrust(id); });
}

std::optional<line_event> control_plane::next(seconds limit) {
  std::unique_lock lock{mutex_};
  if (!changed_.wait_for(lock, limit, [this] { return !events_.empty(); }))
    return std::nullopt;
  line_event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

void control_plane::open(std::vector<line_event> earlier, switchboard::handler on_event,
                         verdict_registry::greeter on_verdict) {
  run([&] {
    for (line_event& each : earlier)
      on_event(std::move(each));
    while (std::optional<line_event> queued = next(seconds{0}))
      on_event(std::move(*queued));
    lines_.set_handler(std::move(on_event));
    lines_.verdicts().on_arrival = std::move(on_verdict);
  });
}

void control_plane::close() {
  open({}, [](const line_event& /*unheard*/) {}, nullptr);
}

} // namespace actors::detail
