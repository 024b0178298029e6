#pragma once

#include "collectives/collective_queue.hpp"
#include "collectives/device_calls.hpp"
#include "collectives/job_context.hpp"
#include "transport/transport.hpp"

namespace actors::detail {

/// The channel for the collectives of `queue`. All arguments must outlive it.
std::unique_ptr<channel> open_channel(const collective_queue& queue, transport& wires,
                                      device_calls& gpu_calls, job_context& job);

} // namespace actors::detail
