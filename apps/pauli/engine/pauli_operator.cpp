#include "engine/pauli_operator.hpp"

#include <bit>

namespace pauli {

namespace {

/// The parity of the qubits on which `left` has a Z part and `right` an X part.
unsigned crossings(const bit_string& left, const bit_string& right) {
  std::size_t words = left.size() / 2;
  std::uint64_t overlap = 0;
  for (std::size_t index = 0; index < words; ++index)
    overlap ^= left[words + index] & right[index];
  return parity(overlap);
}

} // namespace

std::size_t lowest_bit(const bit_string& bits) {
  for (std::size_t index = 0; index < bits.size(); ++index)
    if (bits[index] != 0)
      return 64 * index + std::countr_zero(bits[index]);
  return 64 * bits.size();
}

bool has_odd_y(const bit_string& bits) {
  return crossings(bits, bits) != 0;
}

pauli_operator& pauli_operator::operator*=(const pauli_operator& right) {
  phase = (phase + right.phase + 2 * crossings(bits, right.bits)) % 4;
  for (std::size_t index = 0; index < bits.size(); ++index)
    bits[index] ^= right.bits[index];
  return *this;
}

// Being Hermitian, it has an odd phase exactly where the basis operator has its factor i.
double pauli_operator::sign() const {
  return phase % 4 < 2 ? 1 : -1;
}

} // namespace pauli
