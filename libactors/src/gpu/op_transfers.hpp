#pragma once

#include "gpu/device_op.hpp"

#include <array>

namespace actors::detail {

/// Fills `op.transfers` with the sends and receives that make up a collective with no reduction.
void list_transfers(device_op& op);

/// Queues the copies that a rank sends to itself, and drops those transfers and the empty ones.
/// The rest are sorted by the turn of their pair, and then as the other end has them.
void keep_remote(device_op& op, gpu& device, stream_handle stream);

/// The world ranks at the two ends of a transfer, the lower first.
std::array<int, 2> pair_of(const device_op& op, const device_transfer& one);

} // namespace actors::detail
