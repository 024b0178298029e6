#pragma once

#include "transport/links.hpp"

#include <map>

namespace actors::detail {

/// Sends packets in pieces, which a `mailbox_transport` joins again.
class packet_cutter {
public:
  /// Follows the rule of `links::try_send`, and so does `try_send_piece(head, payload)`.
  template <class Sender>
  bool try_send(route to, envelope head, std::span<const std::byte> payload, std::size_t piece,
                Sender try_send_piece) {
    if (payload.size() <= piece)
      return try_send_piece(head, payload);
    if (head.kind == packet_kind::data)
      head.bytes = payload.size();
    for (std::size_t& sent = sent_[to]; sent < payload.size(); sent += piece) {
      head.continues = sent + piece < payload.size();
      if (!try_send_piece(head, payload.subspan(sent, std::min(piece, payload.size() - sent))))
        return false;
    }
    sent_.erase(to);
    return true;
  }

private:
  /// How much has gone of each packet that is under way.
  std::map<route, std::size_t> sent_;
};

} // namespace actors::detail
