#include "transport/shared/shared_transport.hpp"

#include "transport/shared/counted_channel.hpp"
#include "transport/shared/domain_channel.hpp"
#include "transport/shared/flat_channel.hpp"

namespace actors::detail {

bool shared_transport::try_send(route to, const envelope& head,
                                std::span<const std::byte> payload) {
  if (!rings_with(to.peer).out->try_push(head, payload))
    return false;
  bells_[to.peer].ring();
  return true;
}

bool shared_transport::try_send_to_inbox(int peer, owned_packet& packet) {
  box_of(peer).put(packet);
  bells_[peer].ring();
  return true;
}

void shared_transport::collect_for_inboxes(std::vector<owned_packet>& arrived) {
  if (own_box_ == nullptr)
    own_box_ = &box_of(rank_);
  own_box_->take_all(arrived);
}

packet_box& shared_transport::box_of(int rank) {
  packet_box*& known = boxes_[rank];
  if (known == nullptr)
    known = &memory_->boxes.of(rank);
  return *known;
}

std::optional<packet_view> shared_transport::peek(route from) {
  return rings_with(from.peer).in->peek();
}

void shared_transport::pop(route from) {
  if (rings_with(from.peer).in->pop())
    bells_[from.peer].ring();
}

// The choice depends on the communicator and the job alone, so all members make the same one.
std::unique_ptr<channel>
shared_transport::open_channel(const std::shared_ptr<const communicator_info>& info, int rank) {
  auto members = static_cast<int>(info->ranks.size());
  bool suits_flat =
      members <= 2 || (members <= tuning::most_flat_members && memory_->has_own_cores);
  if (suits_flat && !memory_->needs_last_arrivals) {
    auto board = memory_->flat_boards.join(info->id, members,
                                           [&] { return std::make_shared<flat_board>(members); });
    return std::make_unique<flat_channel>(std::move(board), info, rank, bells_);
  }
  if (!memory_->domains.empty()) {
    auto board = memory_->domain_boards.join(info->id, members, [&] {
      std::vector<domain_path> paths;
      paths.reserve(info->ranks.size());
      for (int each : info->ranks)
        paths.push_back(memory_->domains.at(each));
      domain_tree tree{paths};
      return tree.size() > 1 ? std::make_shared<domain_board>(std::move(tree)) : nullptr;
    });
    if (board)
      return std::make_unique<domain_channel>(std::move(board), info, rank, bells_);
  }
  auto board = memory_->counted_boards.join(
      info->id, members, [&] { return std::make_shared<counted_board>(members); });
  return std::make_unique<counted_channel>(std::move(board), info, rank, bells_, memory_->cores);
}

shared_transport::ring_pair& shared_transport::rings_with(int peer) {
  if (peer == latest_peer_)
    return *latest_rings_;
  ring_pair& rings = rings_[peer];
  // Each is joined only once, also if joining the other throws.
  auto join = [&](std::shared_ptr<packet_ring>& ring, std::uint64_t from, std::uint64_t to) {
    if (!ring)
      ring =
          memory_->rings.join(from << 32U | to, 2, [] { return std::make_shared<packet_ring>(); });
  };
  join(rings.out, rank_, peer);
  join(rings.in, peer, rank_);
  latest_peer_ = peer;
  latest_rings_ = &rings;
  return rings;
}

} // namespace actors::detail
