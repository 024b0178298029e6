#include "engine/clifford_frame.hpp"

namespace pauli {

clifford_frame::clifford_frame(int qubits, std::size_t words)
    : words_{words}, x_images_(qubits, {bit_string(2 * words)}), z_images_{x_images_} {
  for (std::size_t qubit = 0; qubit < x_images_.size(); ++qubit) {
    std::uint64_t bit = std::uint64_t{1} << (qubit % 64);
    x_images_[qubit].bits[qubit / 64] = bit;
    z_images_[qubit].bits[words + qubit / 64] = bit;
  }
}

pauli_operator clifford_frame::image(std::span<const factor> factors) const {
  pauli_operator product{bit_string(2 * words_)};
  for (auto [qubit, matrix] : factors) {
    if (matrix == axis::y)
      ++product.phase; // Y = i X Z
    if (has_x(matrix))
      product *= x_images_[qubit];
    if (has_z(matrix))
      product *= z_images_[qubit];
  }
  return product;
}

// A rotation about G takes each Q that anticommutes with G to Q cos(angle) - i Q G sin(angle).
void clifford_frame::append(std::span<const factor> factors, unsigned quarter_turns) {
  if (quarter_turns == 0)
    return;
  pauli_operator multiplier = image(quarter_turns == 2 ? std::span<const factor>{} : factors);
  multiplier.phase += 4 - quarter_turns;
  for (auto [qubit, matrix] : factors) {
    if (has_z(matrix))
      x_images_[qubit] *= multiplier;
    if (has_x(matrix))
      z_images_[qubit] *= multiplier;
  }
}

} // namespace pauli
