#pragma once

#include "transport/transport.hpp"
#include "transport/tuning.hpp"

#include <functional>
#include <map>

namespace actors::detail {

/// Links whose packets are typed messages between the rank actors. It is the reference: nothing is
/// shared, and every payload but a moved parcel is copied into its message.
class mailbox_transport final : public transport {
public:
  /// Sends a message to the actor of a world rank. Messages from one rank arrive in order.
  using packet_sender = std::function<void(int to, mailbox_message)>;

  mailbox_transport(int rank, packet_sender post) : rank_(rank), post_(std::move(post)) {}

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

  bool has_unread() const { return !unread_.empty(); }

private:
  int rank_;
  packet_sender post_;
  /// Messages with one route stay in the order of their arrival.
  std::multimap<route, owned_packet> unread_;
  std::multimap<route, tally_message> tallies_;
  std::vector<owned_packet> for_inboxes_;
};

} // namespace actors::detail
