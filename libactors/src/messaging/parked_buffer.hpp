#pragma once

#include "actors/detail/message_body.hpp"
#include "device/gpu.hpp"

namespace actors::detail {

/// The sender's copy of a device buffer, which stays on its GPU until the receiver fetches it.
struct parked_buffer {
  buffer copy;
  int gpu_index = 0;
  stream_mark written;
};

} // namespace actors::detail
