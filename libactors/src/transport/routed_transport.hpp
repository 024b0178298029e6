#pragma once

#include "transport/mailbox/mailbox_transport.hpp"
#include "transport/network.hpp"
#include "transport/shared/host_arenas.hpp"
#include "transport/shared/piece_ring.hpp"
#include "transport/shared/segment_board.hpp"
#include "transport/shared/shared_transport.hpp"

namespace actors::detail {

/// What the ranks of one process use to reach all others.
struct routes {
  const placement& where;
  doorbells& bells;
  std::shared_ptr<shared_memory> memory;
  std::shared_ptr<host_segment> segment;
  /// If it is null, packets for other hosts go as messages.
  std::shared_ptr<network> fabric;
  mailbox_transport::packet_sender packet_sender;
  internal_failure& failure;
  host_arenas arenas;
};

/// A rank's transport in a job of several processes. It takes the shortest way to each peer: as
/// between threads, through the host's segment, or over the network.
///
/// Only transfers and communicators within one process write to a peer's buffers. So a rank can
/// leave any call that involves a lost process at any point.
class routed_transport final : public transport {
public:
  routed_transport(int rank, routes ways);

  bool shares_memory(int peer) const override { return ways_.where.is_own(peer); }
  bool is_far(int peer) override { return threads_.is_far(peer); }
  arena_view arenas_with(int peer) const override {
    return places_[peer] >= 0 ? ways_.arenas.view : arena_view{};
  }
  std::size_t eager_limit(int peer) const override;
  std::size_t piece_bytes() const override { return ways_.segment->piece_bytes(); }
  bool try_send(route to, const envelope& head, std::span<const std::byte> payload) override;
  bool try_send_to_inbox(int peer, owned_packet& packet) override;
  void collect_for_inboxes(std::vector<owned_packet>& arrived) override;
  std::optional<packet_view> peek(route from) override;
  void pop(route from) override;
  bool try_read(route from, packet_reader& reader) override;

  std::unique_ptr<channel> open_channel(const std::shared_ptr<const communicator_info>& info,
                                        int rank) override;
  std::unique_ptr<channel> open_board(const std::shared_ptr<const communicator_info>& info,
                                      int rank) override;
  void rest() override;
  void accept(mailbox_message arrived) override;

private:
  /// The rings with one rank of this host. All lanes share them.
  struct neighbour {
    int rank;
    piece_ring out;
    piece_ring in;
    host_segment::signals* signals;
  };

  bool is_between_threads(route way) const {
    return way.lane == route::transfer_lane && shares_memory(way.peer);
  }

  /// Null for a rank on another host.
  neighbour* neighbour_of(int peer) {
    return places_[peer] >= 0 ? &neighbours_[places_[peer]] : nullptr;
  }

  template <class Work>
  void guard(Work keep_packet) {
    if (!ways_.failure.guard(rank_, "its transport", keep_packet))
      has_lost_packet_ = true;
  }

  bool try_send_piece(route to, const envelope& head, std::span<const std::byte> payload);
  void keep(owned_packet arrived);
  void set_aside(neighbour& from, const packet_view& packet);
  void relieve_senders();
  bool collect_from_network(awaited_packet* awaited = nullptr);

  int rank_;
  routes ways_;
  shared_transport threads_;
  /// Sends messages, and keeps all packets that were read before they were asked for.
  mailbox_transport mailbox_;
  host_segment::signals& signals_;
  part_store parts_;
  /// By world rank; negative for one on another host.
  std::vector<int> places_;
  std::vector<neighbour> neighbours_;
  packet_cutter cutter_;
  std::vector<owned_packet> collected_;
  /// It then delivers no other, which would be taken for the lost one.
  bool has_lost_packet_ = false;
};

} // namespace actors::detail
