#pragma once

#include "comparison.hpp"

#include <actors/options.hpp>

#include <vector>

namespace bench {

/// Gives one of NCCL's functions by name.
using nccl_finder = void* (*)(const char* name);

/// Looks in the system's NCCL. Throws if it cannot be loaded.
void* find_in_system_nccl(const char* name);

/// Whether `compare_on_gpus` can time `what`.
constexpr bool is_timed_on_gpus(operation what) {
  return what == operation::broadcast || what == operation::reduce ||
         what == operation::all_reduce || what == operation::all_gather ||
         what == operation::reduce_scatter || what == operation::all_to_all;
}

/// Times each of `points` on device memory, in one job, with checked calls and with plain NCCL
/// taking turns. It fills in their two times in that order, and NCCL's over ours as the ratio.
/// Throws if a result is wrong.
void compare_on_gpus(const actors::options& options, int rounds, nccl_finder find,
                     std::vector<point>& points);

} // namespace bench
