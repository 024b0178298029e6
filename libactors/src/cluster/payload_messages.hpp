#pragma once

// What goes between two processes whose ranks exchange data.

#include "transport/gpu_message.hpp"
#include "transport/retraction_notice.hpp"
#include "transport/transport.hpp"

namespace actors::detail {

/// What goes straight from one rank to another.
using data_message = std::variant<owned_packet, tally_message, gpu_message, retraction_notice>;

struct rank_delivery {
  int rank = 0;
  data_message message;
};

using payload_message = std::variant<rank_delivery>;

} // namespace actors::detail
