#pragma once

#include "engine/portable.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

namespace pauli {

/// A `bit_string` with `Words` words in each part.
template <std::size_t Words>
using fixed_string = std::array<std::uint64_t, 2 * Words>;

/// A string with its `linear_hash`.
template <std::size_t Words>
struct hashed_string {
  fixed_string<Words> bits;
  std::uint32_t hash;
};

/// A multiple of one basis operator; see `pauli_operator`.
template <std::size_t Words>
struct term {
  fixed_string<Words> bits;
  double coefficient;
  /// The `linear_hash` of `bits`.
  std::uint32_t hash;
  /// Between two stages, where it goes next.
  std::uint32_t bucket;

  /// Whether it only holds the place of a term that was dropped.
  bool is_hole() const { return coefficient == 0; }

  /// Takes the string and the hash of a product.
  void set_product(const term& left, const hashed_string<Words>& right) {
    for (std::size_t word = 0; word < bits.size(); ++word)
      bits[word] = left.bits[word] ^ right.bits[word];
    hash = left.hash ^ right.hash;
  }
};

/// Asks for the cache lines at both ends of a term, unless it is null.
template <std::size_t Words>
void prefetch(const term<Words>* wanted) {
  if (wanted == nullptr)
    return;
  __builtin_prefetch(&wanted->bits);
  __builtin_prefetch(&wanted->bucket);
}

// The functions on strings take anything that has `size()` and gives its words by index.

/// The number of qubits on which the string is not the identity.
template <class Bits>
PAULI_PORTABLE int weight_of(const Bits& bits) {
  std::size_t words = bits.size() / 2;
  unsigned weight = 0;
  for (std::size_t index = 0; index < words; ++index)
    weight += count_ones(bits[index] | bits[words + index]);
  return static_cast<int>(weight);
}

/// The parity of the one string's X part within the other's Z part.
template <class Bits, class Other>
PAULI_PORTABLE unsigned x_meets_z(const Bits& bits, const Other& other) {
  std::size_t words = bits.size() / 2;
  std::uint64_t overlap = 0;
  for (std::size_t index = 0; index < words; ++index)
    overlap ^= bits[index] & other[words + index];
  return parity(overlap);
}

template <class Bits, class Other>
PAULI_PORTABLE bool anticommute(const Bits& bits, const Other& other) {
  std::size_t words = bits.size() / 2;
  std::uint64_t overlap = 0;
  for (std::size_t index = 0; index < words; ++index)
    overlap ^= (bits[index] & other[words + index]) ^ (bits[words + index] & other[index]);
  return parity(overlap) != 0;
}

/// A hash whose high bits depend on the whole string.
template <class Bits>
PAULI_PORTABLE std::uint64_t hash_of(const Bits& bits) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  for (std::size_t index = 0; index < bits.size(); ++index)
    hash = ((hash << 29 | hash >> 35) ^ bits[index]) * golden_ratio;
  return hash;
}

} // namespace pauli
