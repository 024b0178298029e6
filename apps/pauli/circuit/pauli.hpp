#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace pauli {

/// A qubit, numbered across the registers in the order they were declared.
using qubit_index = std::uint16_t;

inline constexpr int max_qubits = 1024;

/// A Pauli matrix. Bit 0 says that it has an X part, bit 1 a Z part.
enum class axis : std::uint8_t { identity = 0, x = 1, z = 2, y = 3 };

constexpr bool has_x(axis value) {
  return value == axis::x || value == axis::y;
}

constexpr bool has_z(axis value) {
  return value == axis::z || value == axis::y;
}

/// The axis that an upper-case letter names; any letter but X, Y and Z is the identity.
constexpr axis axis_named(char letter) {
  switch (letter) {
  case 'X':
    return axis::x;
  case 'Y':
    return axis::y;
  case 'Z':
    return axis::z;
  default:
    return axis::identity;
  }
}

/// One Pauli matrix on one qubit.
struct factor {
  qubit_index qubit = 0;
  axis matrix = axis::identity;

  auto operator<=>(const factor&) const = default;
};

/// A multiple of a product of X, Y and Z on distinct qubits, in ascending order.
struct observable_term {
  double coefficient = 0;
  std::vector<factor> factors;

  bool operator==(const observable_term&) const = default;
};

/// A sum of terms, no two of which have the same factors.
using observable = std::vector<observable_term>;

} // namespace pauli
