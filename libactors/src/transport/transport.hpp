#pragma once

#include "transport/channel.hpp"
#include "transport/links.hpp"

#include <memory>
#include <variant>
#include <vector>

namespace actors::detail {

/// A round of an agreement that travels as a message to a rank's actor.
struct tally_message {
  route from;
  tally so_far;
  std::vector<std::byte> inputs = {};
};

using mailbox_message = std::variant<owned_packet, tally_message>;

/// One rank's end of a transport. Only the holder of the rank's engine uses it.
class transport : public links {
public:
  /// The channel of member `rank` of `info`, or null if collectives are to be run over the links.
  virtual std::unique_ptr<channel>
  open_channel(const std::shared_ptr<const communicator_info>& info, int rank) = 0;

  /// For a communicator that has no channel: one that carries out just the calls whose inputs
  /// fit in `tuning::segment_payload`, or null.
  virtual std::unique_ptr<channel>
  open_board(const std::shared_ptr<const communicator_info>& /*info*/, int /*rank*/) {
    return nullptr;
  }

  /// The rank has calls pending and is about to stop polling.
  virtual void rest() {}

  /// Takes a message that the rank's actor received.
  virtual void accept(mailbox_message arrived) = 0;
};

} // namespace actors::detail
