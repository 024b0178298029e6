#pragma once

#include "engine/portable.hpp"
#include "engine/term.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace pauli {

/// A term's key at one level of a total order that is the same on every rank: its magnitude, which
/// orders like its bit pattern, then a hash, which favours no kind of string, then the string.
template <class Bits>
PAULI_PORTABLE std::uint64_t order_key(const Bits& bits, double coefficient, std::size_t level) {
  if (level == 0)
    return same_bits<std::uint64_t>(std::fabs(coefficient));
  return level == 1 ? hash_of(bits) : bits[level - 2];
}

/// -1, 0 or 1 as the term's first `levels` keys are below, equal to or above `keys`.
template <class Bits>
PAULI_PORTABLE int compare_keys(const Bits& bits, double coefficient, const std::uint64_t* keys,
                                std::size_t levels) {
  for (std::size_t level = 0; level < levels; ++level)
    if (std::uint64_t key = order_key(bits, coefficient, level); key != keys[level])
      return key < keys[level] ? -1 : 1;
  return 0;
}

/// Whether two keys have the same bytes above the one at bit `shift`.
PAULI_PORTABLE inline bool agree_above(std::uint64_t left, std::uint64_t right, int shift) {
  return (left ^ right) >> shift >> 8 == 0;
}

} // namespace pauli
