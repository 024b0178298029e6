#pragma once

// What goes between two processes whose ranks exchange data.

#include "transport/gpu_message.hpp"
#include "transport/retraction_notice.hpp"
#include "transport/transport.hpp"

namespace actors::detail {

/// What goes straight from one rank to another.
using data_message = std::variant<owned_packet, tally_message, gpu_message, retraction_notice>;

/// The first message on a payload connection, from the caller.
struct payload_greeting {
  /// As in `cluster`. A later job may have the same secret and address.
  std::int64_t job_started_at = 0;
};

struct rank_delivery {
  int rank = 0;
  data_message message;
};

/// Back to the caller: how many bytes of its deliveries have arrived in all.
struct payload_receipt {
  std::uint64_t bytes = 0;
};

using payload_message = std::variant<rank_delivery, payload_greeting, payload_receipt>;

} // namespace actors::detail
