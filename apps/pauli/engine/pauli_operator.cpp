#include "engine/pauli_operator.hpp"

#include "circuit/pauli.hpp"
#include "engine/term.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <random>

namespace pauli {

std::size_t lowest_bit(const bit_string& bits) {
  for (std::size_t index = 0; index < bits.size(); ++index)
    if (bits[index] != 0)
      return 64 * index + std::countr_zero(bits[index]);
  return 64 * bits.size();
}

// The generator's X part conflicts with a string's Z part, and the other way round.
std::vector<std::size_t> conflicting_bits(const bit_string& generator) {
  std::size_t bits = 64 * generator.size();
  std::vector<std::size_t> positions;
  for_each_bit(generator, [&](std::size_t own) { positions.push_back((own + bits / 2) % bits); });
  return positions;
}

std::uint32_t linear_hash(std::span<const std::uint64_t> bits) {
  static const auto hashes_of_bits = [] {
    std::array<std::uint32_t, std::size_t{2} * max_qubits> values{};
    // NOLINTNEXTLINE(bugprone-random-generator-seed): every rank must draw the same
    std::ranges::generate(values, std::mt19937{1});
    return values;
  }();
  std::uint32_t hash = 0;
  for_each_bit(bits, [&](std::size_t position) { hash ^= hashes_of_bits[position]; });
  return hash;
}

bool has_odd_y(const bit_string& bits) {
  return x_meets_z(bits, bits) != 0;
}

pauli_operator& pauli_operator::operator*=(const pauli_operator& right) {
  phase = (phase + right.phase + 2 * x_meets_z(right.bits, bits)) % 4;
  for (std::size_t index = 0; index < bits.size(); ++index)
    bits[index] ^= right.bits[index];
  return *this;
}

// Being Hermitian, it has an odd phase exactly where the basis operator has its factor i.
double pauli_operator::sign() const {
  return phase % 4 < 2 ? 1 : -1;
}

} // namespace pauli
