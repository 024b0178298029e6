#pragma once

#include "engine/pauli_operator.hpp"
#include "engine/term.hpp"

#include <algorithm>
#include <cstddef>
#include <vector>

namespace pauli {

template <std::size_t Words>
hashed_string<Words> hashed(const bit_string& string) {
  hashed_string<Words> made{{}, linear_hash(string)};
  std::ranges::copy(string, made.bits.begin());
  return made;
}

/// A string to rotate about, in the forms that the loops need.
template <std::size_t Words>
struct generator {
  explicit generator(const bit_string& bits)
      : string{hashed<Words>(bits)}, conflicts{conflicting_bits(bits)} {}

  hashed_string<Words> string;
  std::vector<std::size_t> conflicts;
};

} // namespace pauli
