#pragma once

#include "transport/doorbell.hpp"
#include "transport/shared/domain_board.hpp"
#include "transport/shared/packet_box.hpp"
#include "transport/shared/packet_ring.hpp"
#include "transport/shared_registry.hpp"
#include "transport/transport.hpp"

#include <unordered_map>

namespace actors::detail {

/// Where the ranks of one process find their boards and rings.
struct shared_memory {
  /// The cores of this process, and whether every rank on the host has one.
  int cores = 1;
  bool has_own_cores = false;
  /// Whether channels must tell who came last to a call, which rules out flat boards.
  bool needs_last_arrivals = false;
  /// By world rank, for the ranks of this process; empty unless they are pinned.
  std::unordered_map<int, domain_path> domains;

  shared_registry<flat_board> flat_boards;
  shared_registry<counted_board> counted_boards;
  shared_registry<domain_board> domain_boards;
  shared_registry<packet_ring> rings;
  packet_boxes boxes;
};

/// A board for each communicator, and a ring each way between two ranks from their first transfer.
class shared_transport final : public transport {
public:
  /// `bells` must outlive every call.
  shared_transport(int rank, std::shared_ptr<shared_memory> memory, doorbells& bells)
      : rank_(rank), memory_(std::move(memory)), bells_(bells) {}

  bool shares_memory(int /*peer*/) const override { return true; }
  bool is_far(int peer) override { return rings_with(peer).out->is_reader_far(); }
  std::size_t eager_limit(int /*peer*/) const override {
    return memory_->has_own_cores ? tuning::eager_bytes : packet_ring::payload_limit;
  }
  std::size_t piece_bytes() const override { return tuning::step_bytes; }
  bool try_send(route to, const envelope& head, std::span<const std::byte> payload) override;
  bool try_send_to_inbox(int peer, owned_packet& packet) override;
  void collect_for_inboxes(std::vector<owned_packet>& arrived) override;
  std::optional<packet_view> peek(route from) override;
  void pop(route from) override;

  std::unique_ptr<channel> open_channel(const std::shared_ptr<const communicator_info>& info,
                                        int rank) override;

  /// Nobody writes messages to a rank on this transport.
  void accept(mailbox_message /*arrived*/) override {}

private:
  struct ring_pair {
    std::shared_ptr<packet_ring> out;
    std::shared_ptr<packet_ring> in;
  };

  ring_pair& rings_with(int peer);
  packet_box& box_of(int rank);

  int rank_;

  std::shared_ptr<shared_memory> memory_;
  doorbells& bells_;
  std::unordered_map<int, ring_pair> rings_;
  int latest_peer_ = -1;
  ring_pair* latest_rings_ = nullptr;
  std::unordered_map<int, packet_box*> boxes_;
  packet_box* own_box_ = nullptr;
};

} // namespace actors::detail
