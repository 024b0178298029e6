#pragma once

#include "device/array_passes.hpp"
#include "device/rotation_passes.hpp"

#include <cstdint>
#include <variant>

struct CUstream_st; // NOLINT(readability-identifier-naming)

namespace pauli {

using any_pass =
    std::variant<reset_counts, pick_terms, pair_terms, mix_terms<rotation_rule>,
                 mix_terms<relaxation_rule>, set_routes, set_buckets, pack_terms, unpack_terms,
                 fill_holes, count_key_bytes, drop_smallest, damp_terms, sum_expectations>;

/// One of Thrust's systems, which runs passes.
struct back_end {
  /// Whether the passes work on device memory, or else on host memory.
  bool is_gpu;
  /// Makes a GPU ready for the passes, and returns the most workers that are of use on it.
  std::uint32_t (*prepare)(int gpu, CUstream_st* stream);
  /// Queues a pass behind the work on `stream`.
  void (*launch)(const any_pass& pass, std::uint32_t workers, CUstream_st* stream);
};

/// Null in a build without nvcc.
const back_end* cuda_back_end();

} // namespace pauli
