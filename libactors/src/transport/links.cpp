#include "transport/links.hpp"

#include "actors/operators.hpp"
#include "reduce/copy.hpp"

namespace actors::detail {

void move_all(std::vector<owned_packet>& from, std::vector<owned_packet>& to) {
  if (to.empty())
    to.swap(from);
  else
    to.insert(to.end(), std::move_iterator{from.begin()}, std::move_iterator{from.end()});
  from.clear();
}

bool links::try_send_tally(route to, const tally& so_far, std::span<const std::byte> inputs) {
  assign_bytes(tally_packet_, std::as_bytes(std::span{&so_far, 1}));
  append_bytes(tally_packet_, inputs);
  return try_send(to, {.kind = packet_kind::tally}, tally_packet_);
}

std::optional<tally> links::try_receive_tally(route from, std::vector<std::byte>& inputs) {
  std::optional<packet_view> arrived = peek(from);
  if (!arrived)
    return std::nullopt;
  auto theirs = load_element<tally>(arrived->payload.data());
  assign_bytes(inputs, arrived->payload.subspan(sizeof theirs));
  pop(from);
  return theirs;
}

} // namespace actors::detail
