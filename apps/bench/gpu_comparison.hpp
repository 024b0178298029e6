#pragma once

#include "comparison.hpp"

#include <actors/device_span.hpp>
#include <actors/options.hpp>

#include <vector>

namespace bench {

/// Gives one of NCCL's functions by name.
using nccl_finder = void* (*)(const char* name);

/// Looks in the system's NCCL. Throws if it cannot be loaded.
void* find_in_system_nccl(const char* name);

/// Returns when the work on a stream is done, as a program without the library would wait.
using stream_waiter = void (*)(actors::stream_handle stream);

/// Calls `cudaStreamSynchronize`. Throws if that fails.
void wait_in_cuda(actors::stream_handle stream);

/// The most calls that one sample of a point has by default.
inline constexpr std::size_t most_gpu_calls = 200;

/// Whether `compare_on_gpus` can time `what`.
constexpr bool is_timed_on_gpus(operation what) {
  return what == operation::broadcast || what == operation::reduce ||
         what == operation::all_reduce || what == operation::all_gather ||
         what == operation::reduce_scatter || what == operation::all_to_all;
}

/// Times each of `points` on device memory, in one job, with checked calls and with plain NCCL
/// taking turns. It fills in their two times in that order, and NCCL's over ours as the ratio.
/// Only the process of rank 0 gets them. Returns the job's size, and throws if a result is wrong.
int compare_on_gpus(const actors::options& options, int rounds, nccl_finder find,
                    std::vector<point>& points, std::size_t most_calls = most_gpu_calls);

/// Times what the host waits for around a small all-reduce, in one job and likewise in turns:
/// `queue`, the call until it returns; and `synchronize`, from queueing about 3 ms of copies and
/// the call until the wait for them returns. Only the process of rank 0 gets them.
std::vector<latency> compare_latencies_on_gpus(const actors::options& options, int rounds,
                                               nccl_finder find, stream_waiter wait);

} // namespace bench
