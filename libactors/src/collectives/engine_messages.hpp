#pragma once

#include "supervision/messages.hpp"
#include "transport/gpu_message.hpp"
#include "transport/retraction_notice.hpp"
#include "transport/transport.hpp"

namespace actors::detail {

/// From a rank's own GPU thread.
struct gpu_failed {
  failure why;
};

/// It says only that there may be work to do.
struct progress_request {};

/// The time has come to send what a rank's inboxes have gathered, and to poll their calls.
struct inbox_timeout {};

/// What a rank's engine is given, by the rank's actor or by the progress actor in its place.
using engine_message =
    std::variant<progress_request, inbox_timeout, owned_packet, tally_message, gpu_message,
                 retraction_notice, gpu_failed, query_position, freeze, apply_ruling, abort_calls>;

} // namespace actors::detail
