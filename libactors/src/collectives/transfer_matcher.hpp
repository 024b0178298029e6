#pragma once

#include "collectives/pending_call.hpp"
#include "transport/channel.hpp"
#include "transport/links.hpp"

#include <vector>

namespace actors::detail {

/// One rank's sends to and receives from one peer.
///
/// Both ends announce their calls, and each matches its own against the other's by the same rule:
/// the oldest with the same communicator and tag. So both learn of a match, or of a mismatch,
/// without an acknowledgement. A small payload rides on the send's announcement. A larger one moves
/// only after the match: straight between the buffers if the ends share memory, else in data
/// packets.
class transfer_matcher {
public:
  transfer_matcher(links& wires, int peer);

  int peer() const { return route_.peer; }
  bool empty() const { return unannounced_.empty() && unmatched_.empty() && moving_.empty(); }
  bool shares_buffers() const { return shares_memory_; }
  traffic counters() const;

  /// If one of these throws, the step that threw has not been taken.
  void push(pending_call& made);
  pace advance(effort allowed, call_listener& listener);

  /// Takes out a call that is not matched, that has faulted, or whose peer is lost.
  void remove(pending_call& aborted);

  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto* calls : {&unannounced_, &unmatched_, &moving_})
      for (pending_call* each : *calls)
        visit(*each);
  }

private:
  /// An announcement that came before the call that it is for.
  struct early_notice {
    envelope head;
    /// Where its payload is in `early_payloads_`.
    std::size_t offset;
    std::size_t length;
  };

  bool announce(pending_call& made, call_listener& listener);
  bool read_packet(const packet_view& packet, effort allowed, call_listener& listener);
  void match(pending_call& mine, const envelope& theirs, std::span<const std::byte> payload,
             call_listener& listener);
  pace move_payload(pending_call& mine, effort allowed);
  pace move_payloads(effort allowed, call_listener& listener);

  links& links_;
  route route_;
  std::size_t eager_limit_;
  bool shares_memory_;
  std::uint64_t posted_ = 0;
  std::uint64_t received_ = 0;
  /// Each in the order of posting. Mismatched and faulted calls stay in `moving_`, untouched.
  std::vector<pending_call*> unannounced_;
  std::vector<pending_call*> unmatched_;
  std::vector<pending_call*> moving_;
  std::vector<early_notice> early_;
  std::vector<std::byte> early_payloads_;
};

} // namespace actors::detail
