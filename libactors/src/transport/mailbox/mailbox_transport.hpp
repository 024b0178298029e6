#pragma once

#include "protocol/placement.hpp"
#include "transport/packet_cutter.hpp"
#include "transport/transport.hpp"
#include "transport/tuning.hpp"

#include <functional>
#include <map>

namespace actors::detail {

/// Links whose packets are typed messages between the rank actors. It is the reference: nothing is
/// shared, and every payload but a moved parcel is copied into its message.
///
/// To a rank of another process, packets go in pieces, and the stream is full when
/// `tuning::network_backlog` is on its way. The recipient makes room whenever it polls in vain. So
/// one that falls behind holds up its senders, and yet no cycle of ranks can wait for room.
class mailbox_transport final : public transport {
public:
  /// Sends a message to the actor of a world rank. Messages from one rank arrive in order.
  using packet_sender = std::function<void(int to, mailbox_message)>;

  /// Without `where`, all ranks are in this process.
  mailbox_transport(int rank, packet_sender post, const placement* where = nullptr)
      : rank_(rank), post_(std::move(post)), where_(where) {}

  bool shares_memory(int /*peer*/) const override { return false; }
  std::size_t eager_limit(int /*peer*/) const override { return tuning::eager_bytes; }
  std::size_t piece_bytes() const override { return tuning::step_bytes; }
  bool try_send(route to, const envelope& head, std::span<const std::byte> payload) override;
  bool try_send_parcel(route to, const parcel_array& parcels, std::size_t index) override;
  bool try_send_tally(route to, const tally& so_far, std::span<const std::byte> inputs) override;
  std::optional<tally> try_receive_tally(route from, std::vector<std::byte>& inputs) override;
  bool try_send_to_inbox(int peer, owned_packet& packet) override;
  void collect_for_inboxes(std::vector<owned_packet>& arrived) override;
  std::optional<packet_view> peek(route from) override;
  void pop(route from) override;

  std::unique_ptr<channel> open_channel(const std::shared_ptr<const communicator_info>& /*info*/,
                                        int /*rank*/) override {
    return nullptr;
  }

  void accept(mailbox_message arrived) override;

  // For a transport that has other ways too.

  /// Keeps a packet, or a piece of one, that has not come as a message.
  void keep(owned_packet arrived);

  /// The packet on that route whose last piece is yet to come, or null.
  owned_packet* incomplete(route from) {
    auto found = incomplete_.find(from);
    return found != incomplete_.end() ? &found->second : nullptr;
  }

  bool has_unread() const { return !unread_.empty(); }

  /// `peek`, but it does not count as polling.
  std::optional<packet_view> find(route from) const;

  /// The rank has polled in vain.
  void make_room() {
    if (!owed_room_.empty()) [[unlikely]]
      give_owed_room();
  }

private:
  /// The bytes that fill the streams to and from one rank of another process.
  struct backlog {
    std::size_t sent = 0;
    std::size_t received = 0;
  };

  bool is_remote(int peer) const { return where_ != nullptr && !where_->is_own(peer); }
  bool try_send_piece(route to, const envelope& head, std::span<const std::byte> payload);
  void count_received(const owned_packet& packet);
  void give_owed_room();
  void store(owned_packet whole);

  int rank_;
  packet_sender post_;
  const placement* where_;
  packet_cutter cutter_;
  std::map<int, backlog> backlogs_;
  /// The peers that have used enough of their stream to be worth a message.
  std::vector<int> owed_room_;
  std::map<route, owned_packet> incomplete_;
  /// Messages with one route stay in the order of their arrival.
  std::multimap<route, owned_packet> unread_;
  std::multimap<route, tally_message> tallies_;
  std::vector<owned_packet> for_inboxes_;
};

} // namespace actors::detail
