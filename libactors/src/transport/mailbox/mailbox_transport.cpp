#include "transport/mailbox/mailbox_transport.hpp"

#include "reduce/copy.hpp"

namespace actors::detail {

bool mailbox_transport::try_send(route to, const envelope& head,
                                 std::span<const std::byte> payload) {
  post_(to.peer, owned_packet{{rank_, to.lane}, head, copy_of(payload)});
  return true;
}

bool mailbox_transport::try_send_parcel(route to, const parcel_array& parcels, std::size_t index) {
  post_(to.peer,
        owned_packet{
            {rank_, to.lane}, {}, {}, parcels.table->take(parcels.first, index), parcels.table});
  return true;
}

bool mailbox_transport::try_send_to_inbox(int peer, owned_packet& packet) {
  post_(peer, std::move(packet));
  return true;
}

void mailbox_transport::collect_for_inboxes(std::vector<owned_packet>& arrived) {
  move_all(for_inboxes_, arrived);
}

std::optional<packet_view> mailbox_transport::peek(route from) {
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

bool mailbox_transport::try_send_tally(route to, const tally& so_far,
                                       std::span<const std::byte> inputs) {
  post_(to.peer, tally_message{{rank_, to.lane}, so_far, copy_of(inputs)});
  return true;
}

std::optional<tally> mailbox_transport::try_receive_tally(route from,
                                                          std::vector<std::byte>& inputs) {
  auto first = tallies_.lower_bound(from);
  if (first == tallies_.end() || first->first != from)
    return std::nullopt;
  tally_message oldest = std::move(tallies_.extract(first).mapped());
  inputs = std::move(oldest.inputs);
  return oldest.so_far;
}

void mailbox_transport::accept(mailbox_message arrived) {
  route from = std::visit([](const auto& each) { return each.from; }, arrived);
  if (from.lane == route::inbox_lane)
    for_inboxes_.push_back(std::get<owned_packet>(std::move(arrived)));
  else if (auto* packet = std::get_if<owned_packet>(&arrived))
    unread_.emplace(from, std::move(*packet));
  else
    tallies_.emplace(from, std::get<tally_message>(std::move(arrived)));
}

} // namespace actors::detail
