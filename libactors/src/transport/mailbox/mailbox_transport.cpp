#include "transport/mailbox/mailbox_transport.hpp"

#include "reduce/copy.hpp"

namespace actors::detail {

bool mailbox_transport::try_send(route to, const envelope& head,
                                 std::span<const std::byte> payload) {
  if (is_remote(to.peer))
    return cutter_.try_send(to, head, payload, piece_bytes(),
                            std::bind_front(&mailbox_transport::try_send_piece, this, to));
  post_(to.peer, owned_packet{{rank_, to.lane}, head, copy_of(payload)});
  return true;
}

bool mailbox_transport::try_send_piece(route to, const envelope& head,
                                       std::span<const std::byte> payload) {
  std::size_t& sent = backlogs_[to.peer].sent;
  if (sent >= tuning::network_backlog) {
    make_room();
    return false;
  }
  post_(to.peer, owned_packet{{rank_, to.lane}, head, copy_of(payload)});
  sent += payload.size() + tuning::packet_overhead;
  return true;
}

bool mailbox_transport::try_send_parcel(route to, const parcel_array& parcels, std::size_t index) {
  if (is_remote(to.peer))
    return links::try_send_parcel(to, parcels, index);
  post_(to.peer,
        owned_packet{
            {rank_, to.lane}, {}, {}, parcels.table->take(parcels.first, index), parcels.table});
  return true;
}

bool mailbox_transport::try_send_to_inbox(int peer, owned_packet& packet) {
  if (is_remote(peer))
    return try_send({peer, route::inbox_lane}, packet.head, packet.payload);
  post_(peer, std::move(packet));
  return true;
}

void mailbox_transport::collect_for_inboxes(std::vector<owned_packet>& arrived) {
  move_all(for_inboxes_, arrived);
  make_room();
}

std::optional<packet_view> mailbox_transport::peek(route from) {
  std::optional<packet_view> oldest = find(from);
  if (!oldest)
    make_room();
  return oldest;
}

std::optional<packet_view> mailbox_transport::find(route from) const {
  auto first = unread_.lower_bound(from);
  if (first == unread_.end() || first->first != from)
    return std::nullopt;
  const owned_packet& oldest = first->second;
  if (!oldest.parcel)
    return packet_view{oldest.head, oldest.payload};
  parcel_array moved{oldest.parcel.get(), 1, oldest.parcel_type};
  return packet_view{oldest.head, moved.bytes(0), moved};
}

void mailbox_transport::pop(route from) {
  unread_.erase(unread_.lower_bound(from));
}

// No member gets more than a call ahead of another, so tallies need no room.
bool mailbox_transport::try_send_tally(route to, const tally& so_far,
                                       std::span<const std::byte> inputs) {
  post_(to.peer, tally_message{{rank_, to.lane}, so_far, copy_of(inputs)});
  return true;
}

std::optional<tally> mailbox_transport::try_receive_tally(route from,
                                                          std::vector<std::byte>& inputs) {
  auto first = tallies_.lower_bound(from);
  if (first == tallies_.end() || first->first != from) {
    make_room();
    return std::nullopt;
  }
  tally_message oldest = std::move(tallies_.extract(first).mapped());
  inputs = std::move(oldest.inputs);
  return oldest.so_far;
}

void mailbox_transport::accept(mailbox_message arrived) {
  if (auto* round = std::get_if<tally_message>(&arrived)) {
    route from = round->from;
    tallies_.emplace(from, std::move(*round));
    return;
  }
  auto& packet = std::get<owned_packet>(arrived);
  if (packet.head.kind == packet_kind::room) {
    backlogs_[packet.from.peer].sent -= packet.head.bytes;
    return;
  }
  if (is_remote(packet.from.peer))
    count_received(packet);
  keep(std::move(packet));
}

void mailbox_transport::count_received(const owned_packet& packet) {
  constexpr std::size_t worth_a_message = tuning::network_backlog / 4;
  std::size_t& received = backlogs_[packet.from.peer].received;
  std::size_t before = received;
  received += packet.payload.size() + tuning::packet_overhead;
  if (before < worth_a_message && received >= worth_a_message)
    owed_room_.push_back(packet.from.peer);
}

void mailbox_transport::give_owed_room() {
  for (; !owed_room_.empty(); owed_room_.pop_back()) {
    std::size_t bytes = std::exchange(backlogs_[owed_room_.back()].received, 0);
    post_(owed_room_.back(), owned_packet{{rank_}, {.kind = packet_kind::room, .bytes = bytes}});
  }
}

void mailbox_transport::keep(owned_packet arrived) {
  route from = arrived.from;
  bool continues = arrived.head.continues;
  if (owned_packet* begun = incomplete(from)) {
    append_bytes(begun->payload, arrived.payload);
    if (!continues)
      store(std::move(incomplete_.extract(from).mapped()));
  } else if (continues) {
    if (arrived.head.kind == packet_kind::data)
      arrived.payload.reserve(arrived.head.bytes);
    incomplete_.emplace(from, std::move(arrived));
  } else {
    store(std::move(arrived));
  }
}

void mailbox_transport::store(owned_packet whole) {
  route from = whole.from;
  if (from.lane == route::inbox_lane)
    for_inboxes_.push_back(std::move(whole));
  else
    unread_.emplace(from, std::move(whole));
}

} // namespace actors::detail
