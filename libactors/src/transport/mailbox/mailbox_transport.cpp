#include "transport/mailbox/mailbox_transport.hpp"

#include "reduce/copy.hpp"

namespace actors::detail {

bool mailbox_transport::try_send(route to, const envelope& head,
                                 std::span<const std::byte> payload) {
  post_(to.peer, {{rank_, to.lane}, head, copy_of(payload)});
  return true;
}

bool mailbox_transport::try_send_parcel(route to, const parcel_array& parcels, std::size_t index) {
  post_(to.peer,
        {{rank_, to.lane}, {}, {}, parcels.table->take(parcels.first, index), parcels.table});
  return true;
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

void mailbox_transport::accept(owned_packet arrived) {
  route from = arrived.from;
  unread_.emplace(from, std::move(arrived));
}

} // namespace actors::detail
