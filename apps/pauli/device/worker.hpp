#pragma once

#include "engine/portable.hpp"

#include <cstdint>

namespace pauli {

/// One of the threads that share a pass. It takes every `count`th item from its `index` on, so the
/// host can start a pass without knowing how many items there will be.
struct worker {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

// On the host the workers run one after another, so these need no atomic instruction there.

/// Returns the old value.
template <class Number>
PAULI_PORTABLE Number atomic_add(Number& sum, Number amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&sum, amount);
#else
  Number old = sum;
  sum += amount;
  return old;
#endif
}

/// Stores `value` if `place` is zero. Returns the old value.
PAULI_PORTABLE inline std::uint64_t claim_if_zero(std::uint64_t& place, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(&place), 0, value);
#else
  std::uint64_t old = place;
  if (old == 0)
    place = value;
  return old;
#endif
}

/// Takes `amount`, at most `Most`, consecutive numbers from a counter that all workers share, and
/// returns the first. The threads of a warp that arrive together make one atomic addition.
template <std::uint32_t Most>
PAULI_PORTABLE std::uint32_t take_numbers(std::uint32_t& counter, std::uint32_t amount) {
#ifdef __CUDA_ARCH__
  unsigned together = __activemask();
  unsigned lower = (1U << threadIdx.x % 32) - 1;
  std::uint32_t before = 0;
  std::uint32_t total = 0;
  for (std::uint32_t bit = 1; bit <= Most; bit *= 2) {
    unsigned lanes = __ballot_sync(together, (amount & bit) != 0);
    before += bit * __popc(lanes & lower);
    total += bit * __popc(lanes);
  }
  std::uint32_t first = (together & lower) == 0 && total > 0 ? atomicAdd(&counter, total) : 0;
  return __shfl_sync(together, first, __ffs(together) - 1) + before;
#else
  return atomic_add(counter, amount);
#endif
}

} // namespace pauli
