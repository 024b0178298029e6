#pragma once

#include "engine/pauli_operator.hpp"

#include <cstddef>
#include <span>
#include <vector>

namespace pauli {

/// All products of some strings, as a basis in echelon form.
class subspace {
public:
  /// A member of the basis. No later member has the bit `pivot`.
  struct member {
    bit_string bits;
    std::size_t pivot = 0;
  };

  void add(bit_string bits) {
    for (const member& known : basis_)
      if (test_bit(bits, known.pivot))
        for (std::size_t index = 0; index < bits.size(); ++index)
          bits[index] ^= known.bits[index];
    std::size_t pivot = lowest_bit(bits);
    if (pivot < 64 * bits.size())
      basis_.push_back({std::move(bits), pivot});
  }

  /// Takes back the latest additions.
  void shrink_to(std::size_t dimension) { basis_.resize(dimension); }

  std::size_t dimension() const { return basis_.size(); }

  std::span<const member> basis() const { return basis_; }

private:
  std::vector<member> basis_;
};

} // namespace pauli
