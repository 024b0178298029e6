#include "cluster/peer_router.hpp"

#include "cluster/rendezvous.hpp"

namespace actors::detail {

peer_router::peer_router(const join_settings& job, cluster& peers, internal_failure& failure,
                         recipients to)
    : settings_(job), peers_(peers), failure_(failure), to_(std::move(to)),
      payloads_(job, peers, failure,
                {to_.rank, [this](payload_trouble news) { tell_own(std::move(news)); }}) {
  for (int process = 0; process < std::ssize(peers.connections); ++process)
    if (peers.connections[process] != 0)
      processes_.emplace(peers.connections[process], process);
}

void peer_router::tell_own(link_news news) const {
  to_.overlay(peers_.where.self(), std::move(news));
}

void peer_router::open(doorbells& bells) {
  if (!peers_.control)
    return;
  diagnosis_ =
      std::make_unique<loss_diagnosis>(settings_, peers_.where.self(), failure_,
                                       [this](link_ended news) { tell_own(std::move(news)); });
  payloads_.open(bells);
  peers_.control->open(
      std::move(peers_.early_events), [this](connection_event event) { route(std::move(event)); },
      [this] { tell_own(check_links{}); });
}

void peer_router::close() {
  if (peers_.control)
    peers_.control->close();
  payloads_.close();
  diagnosis_.reset();
}

// After a failure here a message may be missing, and those that follow it would be misread.
void peer_router::send(int process, control_message message) const {
  const auto* notice = std::get_if<exclusion>(std::get_if<link_message>(&message));
  if (!failure_.has_occurred() ||
      (notice != nullptr && notice->losses.front().process == peers_.where.self()))
    peers_.control->send(peers_.connections.at(process), std::move(message));
}

void peer_router::route(connection_event event) {
  if (payloads_.take(event))
    return;
  auto* message = std::get_if<control_message>(&event.what);
  if (const auto* late = std::get_if<introduction>(message)) {
    // The first process of a later job needs this address.
    if (late->process == 0 && late->run > peers_.run && !std::exchange(has_given_up_address_, true))
      peers_.control->listen({});
    peers_.control->send(event.from, turn_away(*late, peers_.run, peers_.where));
  }
  auto sender = processes_.find(event.from);
  if (sender == processes_.end())
    return;
  int process = sender->second;
  auto* told = std::get_if<link_message>(message);
  if (auto* ended = std::get_if<disconnect>(&event.what))
    diagnosis_->examine(process, std::move(*ended));
  // The supervisor may be busy with a judgement, or held up by the log.
  else if (auto* asked = std::get_if<ping>(told))
    peers_.control->send(event.from, link_message{pong{std::move(asked->padding)}});
  else if (told != nullptr)
    to_.overlay(process, std::move(*told));
  else if (const auto* packet = std::get_if<service_packet>(message); packet && to_.service)
    to_.service(process, *packet);
}

} // namespace actors::detail
