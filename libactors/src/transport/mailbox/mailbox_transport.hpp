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
  /// Sends a letter to the actor of a world rank. Letters from one rank arrive in order.
  using postman = std::function<void(int to, letter)>;

  mailbox_transport(int rank, postman post) : rank_(rank), post_(std::move(post)) {}

  bool shares_memory(int /*peer*/) const override { return false; }
  std::size_t eager_limit(int /*peer*/) const override { return tuning::eager_bytes; }
  std::size_t piece_bytes() const override { return tuning::step_bytes; }
  bool try_send(route to, const envelope& head, std::span<const std::byte> payload) override;
  bool try_send_parcel(route to, const parcel_array& parcels, std::size_t index) override;
  std::optional<packet_view> peek(route from) override;
  void pop(route from) override;

  std::unique_ptr<channel> open_channel(const std::shared_ptr<const roster>& /*group*/,
                                        int /*rank*/) override {
    return nullptr;
  }

  void accept(letter arrived) override;

  bool has_unread() const { return !unread_.empty(); }

private:
  int rank_;
  postman post_;
  /// Letters with one route stay in the order of their arrival.
  std::multimap<route, letter> unread_;
};

} // namespace actors::detail
