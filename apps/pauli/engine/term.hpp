#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace pauli {

/// A `bit_string` with `Words` words in each part.
template <std::size_t Words>
using fixed_string = std::array<std::uint64_t, 2 * Words>;

/// A multiple of one basis operator; see `pauli_operator`.
template <std::size_t Words>
struct term {
  fixed_string<Words> bits;
  double coefficient;
  /// Where it goes next: within a stage the steps that it has yet to meet, between two its bucket.
  std::uint64_t route;
};

/// The number of qubits on which the string is not the identity.
template <std::size_t Size>
int weight_of(const std::array<std::uint64_t, Size>& bits) {
  int weight = 0;
  for (std::size_t index = 0; index < Size / 2; ++index)
    weight += std::popcount(bits[index] | bits[Size / 2 + index]);
  return weight;
}

/// Whether the string has only Z factors, and so has expectation 1 rather than 0 in |0...0>.
template <std::size_t Size>
bool is_diagonal(const std::array<std::uint64_t, Size>& bits) {
  std::uint64_t x_part = 0;
  for (std::size_t index = 0; index < Size / 2; ++index)
    x_part |= bits[index];
  return x_part == 0;
}

/// A hash whose high bits depend on the whole string.
template <std::size_t Size>
std::uint64_t hash_of(const std::array<std::uint64_t, Size>& bits) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  for (std::uint64_t word : bits)
    hash = (std::rotl(hash, 29) ^ word) * golden_ratio;
  return hash;
}

} // namespace pauli
