#pragma once

#include "support/jobs.hpp"

namespace support {

using device_body = std::function<void(actors::communicator&, actors::device_context&)>;

/// Runs `body` in a job of each size: on the CPU with each transport, and on simulated GPUs.
void run_on_each_side(std::initializer_list<int> sizes, const device_body& body);

/// Runs `body` on the CPU.
void run_on_cpu(int size, const device_body& body);

/// `count` numbers from `first` on.
std::vector<int> counting(std::size_t count, int first);

/// The index of the element `number` in a row-major array of `shape`.
actors::buffer_shape index_of(std::size_t number, const actors::buffer_shape& shape);

} // namespace support
