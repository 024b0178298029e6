#pragma once

#include <cstddef>

struct CUstream_st; // NOLINT(readability-identifier-naming)

#ifdef __CUDACC__
#define HEAT_ON_BOTH_SIDES __host__ __device__
#else
#define HEAT_ON_BOTH_SIDES
#endif

namespace heat {

/// A rectangle of cells in a padded block.
struct tile {
  /// The place of its first cell in the block.
  std::size_t first = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// The distance from one row to the next.
  std::size_t pitch = 0;
};

/// The five-point stencil. The order of its sums is fixed, so a cell's bits do not depend on which
/// rank or which lane of a vector computes it.
HEAT_ON_BOTH_SIDES inline double next_value(const double* cell, std::size_t pitch, double rate) {
  double around = (*(cell - pitch) + cell[pitch]) + (cell[-1] + cell[1]);
  return *cell + rate * (around - 4 * *cell);
}

/// Takes one step for the cells of `part`, from one padded block to another.
void diffuse_on_cpu(const double* from, double* to, const tile& part, double rate);

/// Queues the same on a stream of GPU number `gpu`. It exists only in a build with nvcc.
void diffuse_on_gpu(const double* from, double* to, const tile& part, double rate, int gpu,
                    CUstream_st* stream);

/// Loads the kernel. Left to its first launch, that could wait for a call that waits for this rank.
void load_gpu_kernel(int gpu);

} // namespace heat
