#pragma once

#include "engine/portable.hpp"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace pauli {

/// A Pauli string as a vector over GF(2): the words of its X part, then as many of its Z part.
using bit_string = std::vector<std::uint64_t>;

/// The words in each part of a stored string: a power of two.
inline std::size_t words_for(int qubits) {
  return std::bit_ceil((static_cast<std::size_t>(qubits) + 63) / 64);
}

inline bool test_bit(std::span<const std::uint64_t> bits, std::size_t position) {
  return (bits[position / 64] >> (position % 64) & 1) != 0;
}

/// The position of the lowest set bit, or the number of bits if none is set.
std::size_t lowest_bit(const bit_string& bits);

/// Calls `visit` with the position of each set bit.
template <class Visit>
void for_each_bit(std::span<const std::uint64_t> bits, Visit visit) {
  for (std::size_t index = 0; index < bits.size(); ++index)
    for (std::uint64_t word = bits[index]; word != 0; word &= word - 1)
      visit(64 * index + static_cast<std::size_t>(__builtin_ctzll(word)));
}

/// A string anticommutes with `generator` if it has an odd number of the bits at these positions.
std::vector<std::size_t> conflicting_bits(const bit_string& generator);

/// A hash that is GF(2)-linear: that of a product is the exclusive or of those of its factors.
std::uint32_t linear_hash(std::span<const std::uint64_t> bits);

/// Whether the string has an odd number of Y factors.
bool has_odd_y(const bit_string& bits);

/// The operator i^phase X^x Z^z.
///
/// The engine's terms are multiples of the basis operators X^x Z^z, times i where `has_odd_y`.
/// These are Hermitian and equal the usual products of X, Y and Z up to a sign, which is chosen so
/// that multiplying two of them needs only a parity.
struct pauli_operator {
  bit_string bits;
  unsigned phase = 0;

  /// Multiplies by `right` from the right.
  pauli_operator& operator*=(const pauli_operator& right);

  /// The factor, 1 or -1, by which this Hermitian operator differs from its basis operator.
  double sign() const;
};

} // namespace pauli
