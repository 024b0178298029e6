#include "service/service_link.hpp"

#include "actors/structured.hpp"

namespace actors::detail {

namespace {

constexpr const char* link_name = "the service's connections";

/// No payloads go this way, so it needs neither shared memory nor UCX.
join_settings for_control_only(join_settings chosen) {
  chosen.transport = transport_kind::mailbox;
  chosen.connects_all = true;
  return chosen;
}

} // namespace

service_link::service_link(join_settings chosen, broker_factory start_broker)
    : settings_(for_control_only(std::move(chosen))),
      peers_(assemble(settings_, start_broker, failure_)),
      router_(settings_, peers_, failure_, make_recipients()),
      limits_{.warn_after = settings_.warn_after,
              .lost_after = settings_.lost_after,
              .has_payloads_on_links = true},
      overlay_(limits_, where(), ring{where(), ring::wiring::full}, make_handlers()) {
  if (launcher_state* launcher = settings_.launcher())
    ++launcher->seats.at(where().self()).jobs;
}

// The job of the ranks gives the warnings.
overlay::handlers service_link::make_handlers() {
  return {
      .send = [this](int process, link_message message) { transmit(process, std::move(message)); },
      .warn = [](const std::string& /*text*/) {},
      .on_loss =
          [this](const process_lost& notice) {
            if (!std::exchange(is_excluded_, is_excluded_ || notice.process == where().self()))
              tell_.on_loss(notice);
          }};
}

peer_router::recipients service_link::make_recipients() {
  auto on_news = [this](int from, link_news news) {
    std::scoped_lock lock{hearing_};
    failure_.guard(internal_failure::whole_process, link_name, [&] {
      overlay_.receive(from, std::move(news), std::chrono::steady_clock::now().time_since_epoch());
    });
  };
  auto on_packet = [this](int from, const service_packet& packet) {
    std::scoped_lock lock{hearing_};
    if (!overlay_.is_lost(from) && !failure_.has_occurred())
      failure_.guard(internal_failure::whole_process, link_name,
                     [&] { tell_.on_message(from, decode<service_message>(packet.bytes)); });
  };
  return {.overlay = on_news,
          .rank = [](int /*rank*/, const data_message& /*message*/) {},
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

} // namespace actors::detail
