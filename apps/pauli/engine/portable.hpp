#pragma once

#include <cstdint>
#include <cstring>

/// Marks a function that runs on the CPU and on a GPU.
#ifdef __CUDACC__
#define PAULI_PORTABLE __host__ __device__
#else
#define PAULI_PORTABLE
#endif

namespace pauli {

PAULI_PORTABLE inline unsigned count_ones(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return static_cast<unsigned>(__builtin_popcountll(word));
#endif
}

/// Whether an odd number of bits is set. Unlike a population count, it is inline on every x86-64.
PAULI_PORTABLE inline unsigned parity(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word) & 1;
#else
  return static_cast<unsigned>(__builtin_parityll(word));
#endif
}

/// The position of the lowest set bit of a word that is not zero.
PAULI_PORTABLE inline unsigned lowest_one(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return static_cast<unsigned>(__builtin_ctzll(word));
#endif
}

/// `std::bit_cast`, which device code cannot call.
template <class To, class From>
PAULI_PORTABLE To same_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(static_cast<void*>(&result), static_cast<const void*>(&value), sizeof result);
  return result;
}

} // namespace pauli
