#include "service/service_link.hpp"

#include "actors/structured.hpp"

namespace actors::detail {

namespace {

constexpr const char* link_name = "the service's connections";

/// No payloads go this way, so it needs neither shared memory nor UCX.
join_settings for_control_only(join_settings chosen) {
  chosen.transport = transport_kind::mailbox;
  return chosen;
}

} // namespace

service_link::service_link(join_settings chosen, broker_factory start_broker)
    : settings_(for_control_only(std::move(chosen))),
      peers_(assemble(settings_, start_broker, failure_)),
      router_(settings_, peers_, failure_, make_recipients()),
      is_lost_(peers_.where.process_count()) {
  if (launcher_state* launcher = settings_.launcher())
    ++launcher->seats.at(where().self()).jobs;
}

peer_router::recipients service_link::make_recipients() {
  auto on_news = [this](int from, const supervisor_message& news) {
    if (const auto* notice = std::get_if<process_lost>(&news))
      failure_.guard(internal_failure::whole_process, link_name,
                     [&] { hear_of_loss(from, *notice); });
  };
  auto on_packet = [this](int from, const service_packet& packet) {
    std::scoped_lock lock{hearing_};
    if (!is_lost_[from] && !failure_.has_occurred())
      failure_.guard(internal_failure::whole_process, link_name,
                     [&] { tell_.on_message(from, decode<service_message>(packet.bytes)); });
  };
  return {.supervisor = on_news,
          .rank = [](int /*rank*/, const data_message& /*message*/) {},
          .summary = [](const wait_accounts& /*accounts*/) {},
          .service = on_packet};
}

void service_link::open(handlers tell) {
  tell_ = std::move(tell);
  failure_.guard(internal_failure::whole_process, link_name, [this] {
    doorbells none;
    router_.open(none);
  });
}

void service_link::close() {
  router_.close();
  std::unique_lock lock{sending_};
  std::unique_ptr<control_plane> leaving = std::move(peers_.control);
  lock.unlock();
  peers_.discovery_socket.reset();
  if (launcher_state* launcher = settings_.launcher(); launcher != nullptr && leaving)
    --launcher->seats.at(where().self()).jobs;
}

void service_link::send(int process, const service_message& message) noexcept {
  failure_.guard(internal_failure::whole_process, link_name, [&] {
    service_packet packet;
    encode(packet.bytes, message);
    transmit(process, std::move(packet));
  });
}

void service_link::transmit(int process, control_message message) {
  std::scoped_lock lock{sending_};
  if (peers_.control)
    router_.send(process, std::move(message));
}

std::exception_ptr service_link::failure() const {
  return failure_.has_occurred() ? exception_for(failure_.verdict_for(where())) : nullptr;
}

// The lost process is told too, in case it comes back.
void service_link::hear_of_loss(int from, const process_lost& notice) {
  std::scoped_lock lock{hearing_};
  int self = where().self();
  if (is_lost_[self] || is_lost_[from] || is_lost_.at(notice.process))
    return;
  for (int process = 0; notice.process != self && process < where().process_count(); ++process)
    if (process != self && !is_lost_[process])
      transmit(process, peer_message{notice});
  is_lost_[notice.process] = true;
  tell_.on_loss(notice);
}

} // namespace actors::detail
