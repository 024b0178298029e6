#include "transport/routed_transport.hpp"

namespace actors::detail {

namespace {

communicator_id lane_of(const envelope& head) {
  return head.is_collective ? head.communicator : route::transfer_lane;
}

} // namespace

routed_transport::routed_transport(int rank, routes ways)
    : rank_(rank), ways_(std::move(ways)), threads_(rank, ways_.memory, ways_.bells),
      mailbox_(rank, ways_.packet_sender, &ways_.where),
      signals_(ways_.segment->signals_of(ways_.where.place_of(rank))),
      parts_(*ways_.segment, ways_.where.place_of(rank)),
      places_(static_cast<std::size_t>(ways_.where.size()), -1) {
  host_segment& segment = *ways_.segment;
  int own = ways_.where.place_of(rank);
  for (int peer = 0; peer < ways_.where.size(); ++peer) {
    if (!ways_.where.is_on_this_host(peer))
      continue;
    int place = places_[peer] = ways_.where.place_of(peer);
    neighbours_.push_back({peer,
                           {segment.ring(own, place), segment.piece_bytes()},
                           {segment.ring(place, own), segment.piece_bytes()},
                           &segment.signals_of(place)});
  }
}

std::size_t routed_transport::eager_limit(int peer) const {
  if (shares_memory(peer))
    return threads_.eager_limit(peer);
  return places_[peer] >= 0 ? tuning::eager_bytes
                            : std::min(tuning::eager_bytes_across_hosts, piece_bytes());
}

bool routed_transport::try_send(route to, const envelope& head,
                                std::span<const std::byte> payload) {
  if (is_between_threads(to))
    return threads_.try_send(to, head, payload);
  envelope marked = head;
  if (to.lane != route::transfer_lane) {
    marked.is_collective = true;
    marked.communicator = to.lane;
  }
  return cutter_.try_send(to, marked, payload, piece_bytes(),
                          [&](const envelope& front, std::span<const std::byte> piece) {
                            return try_send_piece(to, front, piece);
                          });
}

bool routed_transport::try_send_piece(route to, const envelope& head,
                                      std::span<const std::byte> payload) {
  bool is_sent = false;
  if (neighbour* peer = neighbour_of(to.peer)) {
    is_sent = peer->out.try_push(head, payload);
    bool is_pressing = !is_sent && peer->out.complain();
    if (is_pressing)
      peer->signals->is_pressed.store(1);
    if (is_sent || is_pressing)
      ways_.bells[to.peer].ring();
  } else {
    is_sent = ways_.fabric ? ways_.fabric->try_send(rank_, to, head, payload)
                           : mailbox_.try_send(to, head, payload);
  }
  if (!is_sent)
    relieve_senders();
  return is_sent;
}

bool routed_transport::try_send_to_inbox(int peer, owned_packet& packet) {
  return shares_memory(peer) ? threads_.try_send_to_inbox(peer, packet)
                             : try_send({peer, route::inbox_lane}, packet.head, packet.payload);
}

// Any packet may lie ahead of one for an inbox, so the rings are emptied.
void routed_transport::collect_for_inboxes(std::vector<owned_packet>& arrived) {
  threads_.collect_for_inboxes(arrived);
  for (neighbour& each : neighbours_) {
    for (std::size_t taken = 0; taken < tuning::ring_pieces; ++taken) {
      std::optional<packet_view> next = shares_memory(each.rank) ? std::nullopt : each.in.peek();
      if (!next)
        break;
      set_aside(each, *next);
    }
  }
  collect_from_network();
  if (!has_lost_packet_)
    mailbox_.collect_for_inboxes(arrived);
}

// A packet is used where it lies in the ring, unless it is for another lane or in several pieces.
std::optional<packet_view> routed_transport::peek(route from) {
  if (is_between_threads(from))
    return threads_.peek(from);
  neighbour* peer = neighbour_of(from.peer);
  while (!has_lost_packet_) {
    if (mailbox_.has_unread())
      if (std::optional<packet_view> kept = mailbox_.find(from))
        return kept;
    if (peer == nullptr && collect_from_network())
      continue;
    std::optional<packet_view> next = peer != nullptr ? peer->in.peek() : std::nullopt;
    if (!next)
      break;
    if (lane_of(next->head) == from.lane && !next->head.continues &&
        mailbox_.incomplete(from) == nullptr)
      return next;
    set_aside(*peer, *next);
  }
  relieve_senders();
  return std::nullopt;
}

void routed_transport::pop(route from) {
  if (is_between_threads(from))
    threads_.pop(from);
  else if (mailbox_.has_unread() && mailbox_.find(from))
    mailbox_.pop(from);
  else if (neighbour_of(from.peer)->in.pop())
    ways_.bells[from.peer].ring();
}

bool routed_transport::try_read(route from, packet_reader& reader) {
  if (!ways_.fabric || has_lost_packet_ || neighbour_of(from.peer) != nullptr ||
      mailbox_.incomplete(from) != nullptr || mailbox_.find(from))
    return links::try_read(from, reader);
  awaited_packet awaited{from, reader};
  bool has_others = collect_from_network(&awaited);
  if (awaited.is_read())
    return true;
  if (has_others && mailbox_.find(from))
    return links::try_read(from, reader);
  relieve_senders();
  return false;
}

// The call that it is for may have been polled already, so the rank must not go to sleep on it.
void routed_transport::set_aside(neighbour& from, const packet_view& packet) {
  route way{from.rank, lane_of(packet.head)};
  if (owned_packet* begun = mailbox_.incomplete(way); begun != nullptr && packet.head.continues)
    append_bytes(begun->payload, packet.payload);
  else
    keep({way, packet.head, copy_of(packet.payload)});
  if (from.in.pop())
    ways_.bells[from.rank].ring();
  ways_.bells[rank_].ring();
}

void routed_transport::accept(mailbox_message arrived) {
  guard([&] { mailbox_.accept(std::move(arrived)); });
}

void routed_transport::keep(owned_packet arrived) {
  guard([&] { mailbox_.keep(std::move(arrived)); });
}

// Schedules count on links that buffer. A ring is short, so a rank that is held up itself empties
// those that hold up others: no cycle of ranks can then wait for room.
void routed_transport::relieve_senders() {
  mailbox_.make_room();
  if (signals_.is_pressed.load(std::memory_order_relaxed) == 0)
    return;
  signals_.is_pressed.exchange(0);
  for (neighbour& each : neighbours_) {
    if (!each.in.take_complaint())
      continue;
    if (std::optional<packet_view> oldest = each.in.is_full() ? each.in.peek() : std::nullopt)
      set_aside(each, *oldest);
    each.in.give_back();
    ways_.bells[each.rank].ring();
  }
}

bool routed_transport::collect_from_network(awaited_packet* awaited) {
  if (!ways_.fabric)
    return false;
  ways_.fabric->collect(rank_, collected_, awaited);
  if (collected_.empty())
    return false;
  for (owned_packet& each : collected_)
    keep(std::move(each));
  collected_.clear();
  ways_.bells[rank_].ring();
  return true;
}

void routed_transport::rest() {
  if (ways_.fabric)
    ways_.fabric->rest();
}

std::unique_ptr<channel>
routed_transport::open_channel(const std::shared_ptr<const communicator_info>& info, int rank) {
  bool is_own = ways_.where.count_own(info->ranks) == info->ranks.size();
  return is_own ? threads_.open_channel(info, rank) : nullptr;
}

std::unique_ptr<channel>
routed_transport::open_board(const std::shared_ptr<const communicator_info>& info, int rank) {
  if (ways_.memory->needs_last_arrivals || std::ssize(info->ranks) > tuning::most_flat_members ||
      std::ranges::any_of(info->ranks, [&](int peer) { return places_[peer] < 0; }))
    return nullptr;
  return std::make_unique<segment_board>(*this, parts_, ways_.where, info, rank, ways_.bells);
}

} // namespace actors::detail
