#include "cluster/peer_router.hpp"

#include "cluster/rendezvous.hpp"

namespace actors::detail {

peer_router::peer_router(const join_settings& job, cluster& peers, internal_failure& failure,
                         recipients to)
    : settings_(job), peers_(peers), failure_(failure), to_(std::move(to)),
      payloads_(job, peers, failure, {to_.rank, [this](const payload_trouble& news) {
                                        if (news.how != payload_trouble::failed)
                                          return;
                                        diagnosis_->note_network_trouble(news.process, news.text);
                                        peers_.control->distrust(peers_.connections[news.process]);
                                      }}) {
  for (connection_id each : peers.connections)
    processes_.emplace(each, processes_.size());
}

void peer_router::open(doorbells& bells) {
  if (!peers_.control)
    return;
  diagnosis_ =
      std::make_unique<loss_diagnosis>(settings_, peers_, failure_, [this](process_lost notice) {
        to_.supervisor(peers_.where.self(), std::move(notice));
      });
  payloads_.open(bells);
  peers_.control->open(std::move(peers_.early_events),
                       [this](connection_event event) { route(std::move(event)); });
}

void peer_router::close() {
  if (peers_.control)
    peers_.control->close();
  payloads_.close();
  diagnosis_.reset();
}

// After a failure here a message may be missing, and those that follow it would be misread.
void peer_router::send(int process, control_message message) const {
  const auto* notice = std::get_if<process_lost>(std::get_if<peer_message>(&message));
  if (!failure_.has_occurred() || (notice != nullptr && notice->process == peers_.where.self()))
    peers_.control->send(peers_.connections.at(process), std::move(message));
}

void peer_router::route(connection_event event) {
  if (payloads_.take(event))
    return;
  auto* message = std::get_if<control_message>(&event.what);
  if (const auto* late = std::get_if<introduction>(message)) {
    // The first process of a later job needs this address.
    if (late->process == 0 && late->run > peers_.run)
      peers_.control->listen({});
    peers_.control->send(event.from, turn_away(*late, peers_.run, peers_.where));
  }
  auto sender = processes_.find(event.from);
  if (sender == processes_.end())
    return;
  int process = sender->second;
  if (auto* ended = std::get_if<disconnect>(&event.what))
    diagnosis_->examine(process, std::move(*ended));
  else if (const auto* quiet = std::get_if<silence>(&event.what))
    to_.supervisor(peers_.where.self(), process_silent{process, quiet->length});
  else if (auto* told = std::get_if<peer_message>(message))
    to_.supervisor(process, widen<supervisor_message>(std::move(*told)));
  else if (const auto* waits = std::get_if<wait_report>(message))
    to_.summary(waits->accounts);
  else if (const auto* packet = std::get_if<service_packet>(message); packet && to_.service)
    to_.service(process, *packet);
}

} // namespace actors::detail
