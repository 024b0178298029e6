#pragma once

// What the processes of a job say to each other.

#include "cluster/join_messages.hpp"
#include "cluster/payload_messages.hpp"
#include "supervision/messages.hpp"

namespace actors::detail {

/// Between the processes of a service: one of the messages of service/messages.hpp.
struct service_packet {
  std::vector<std::byte> bytes;
};

/// The sender is leaving, and asks the recipient to close the connection.
struct goodbye {};

using control_message = std::variant<introduction, denial, directory, greeting, readiness, go_ahead,
                                     payload_message, link_message, goodbye, service_packet,
                                     referral, attach_request, attached, join_trouble>;

} // namespace actors::detail
