#pragma once

#include "engine/portable.hpp"
#include "engine/term.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace pauli {

/// The string S, or SG if `mask` has all bits set, without a copy.
template <class Bits>
struct masked_product {
  const Bits& bits;
  const Bits& generator;
  std::uint64_t mask = ~std::uint64_t{0};

  PAULI_PORTABLE std::size_t size() const { return bits.size(); }
  PAULI_PORTABLE std::uint64_t operator[](std::size_t index) const {
    return bits[index] ^ (generator[index] & mask);
  }
};

/// A hash that S and SG share: that of the one without the bit `pivot`, which is set in G.
template <class Bits>
PAULI_PORTABLE std::uint64_t pair_hash(const Bits& bits, const Bits& generator, std::size_t pivot) {
  return hash_of(masked_product<Bits>{bits, generator, 0 - (bits[pivot / 64] >> (pivot % 64) & 1)});
}

/// Whether the strings are S and SG.
template <class Bits>
PAULI_PORTABLE bool are_pair(const Bits& left, const Bits& right, const Bits& generator) {
  std::uint64_t rest = 0;
  for (std::size_t index = 0; index < left.size(); ++index)
    rest |= left[index] ^ right[index] ^ generator[index];
  return rest == 0;
}

/// The coefficients of S and of SG.
struct coefficient_pair {
  double first;
  double second;
};

inline constexpr double merge_rounding = 0x1p-49;

/// The sum, or zero where only rounding keeps the two parts from cancelling.
PAULI_PORTABLE inline double merge(double left, double right) {
  double sum = left + right;
  return std::fabs(sum) <= merge_rounding * std::fabs(left) ? 0 : sum;
}

/// `value`, negated if S's X part meets G's Z part an odd number of times. S's own Y factors count
/// too where `own_y` has their bits.
template <class Bits>
PAULI_PORTABLE double with_sign(double value, const Bits& bits, const Bits& generator,
                                std::uint64_t own_y) {
  std::size_t words = bits.size() / 2;
  std::uint64_t overlap = 0;
  for (std::size_t word = 0; word < words; ++word)
    overlap ^= bits[word] & ((bits[words + word] & own_y) ^ generator[words + word]);
  return same_bits<double>(same_bits<std::uint64_t>(value) ^ std::uint64_t{parity(overlap)} << 63);
}

// The `mix` of each rule gives the same bits whichever string of the pair is taken for S.

/// What a rotation about G does to the terms that anticommute with G.
///
/// With S' = SG, it takes S to S cos + iGS sin, where iGS is S' or -S'. If G has an odd number of
/// Y, the sign is the opposite of the parity of S's X part within G's Z part. If not, it is that
/// parity plus the parity of S's own Y factors.
struct rotation_rule {
  double cosine = 1;
  /// The sine, with the sign that it has at an even parity.
  double even_sine = 0;
  std::uint64_t own_y = 0;

  template <class Bits>
  PAULI_PORTABLE coefficient_pair mix(const Bits& bits, const Bits& generator,
                                      coefficient_pair before) const {
    double sine = with_sign(even_sine, bits, generator, own_y);
    return {merge(cosine * before.first, -sine * before.second),
            merge(cosine * before.second, sine * before.first)};
  }
};

/// What amplitude damping with probability p does to all terms, where G is the qubit's Z.
///
/// On that qubit, X and Y shrink by sqrt(1 - p), and Z becomes (1 - p) Z + p I. The sign of SG
/// has the parity of S's own Y factors in it if G has an odd number of Y.
struct relaxation_rule {
  /// The qubit's X.
  const std::uint64_t* probe = nullptr;
  double z_factor = 1;
  double x_factor = 1;
  /// p, with the sign that it has at an even parity.
  double even_gain = 0;
  std::uint64_t own_y = 0;

  template <class Bits>
  PAULI_PORTABLE coefficient_pair mix(const Bits& bits, const Bits& generator,
                                      coefficient_pair before) const {
    if (anticommute(bits, generator))
      return {x_factor * before.first, x_factor * before.second};
    double gain = with_sign(even_gain, bits, generator, own_y);
    if (anticommute(bits, probe))
      return {z_factor * before.first, merge(before.second, gain * before.first)};
    return {merge(before.first, gain * before.second), z_factor * before.second};
  }
};

/// Truncates by coefficient and by weight. By default it keeps all terms that are not zero.
struct term_filter {
  double cutoff = 0;
  /// Negative for no limit.
  int max_weight = -1;

  template <class Bits>
  PAULI_PORTABLE bool keeps(const Bits& bits, double coefficient) const {
    bool is_large = std::fabs(coefficient) > cutoff;
    return max_weight < 0 ? is_large : is_large && weight_of(bits) <= max_weight;
  }
};

} // namespace pauli
