#pragma once

#include "engine/operation.hpp"
#include "engine/pauli_operator.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace pauli {

/// A gate whose many rotations have only a few products, as those of `u3` or `ccx` do.
///
/// The strings that differ by those products form a *coset*, which no rotation leaves. So a coset's
/// terms are found once, and go through all the rotations as a short array.
struct fusion {
  static constexpr std::size_t most_dimensions = 3;
  static constexpr std::size_t most_products = std::size_t{1} << most_dimensions;

  /// Mixes two places of a coset's array as `rotation_rule::mix` does, with this signed sine.
  struct mixing {
    unsigned first = 0;
    unsigned second = 0;
    double cosine = 1;
    double sine = 0;
  };

  /// The cosets on which the rotations do the same.
  ///
  /// A string's *pattern* has bit i set if it anticommutes with member i of the basis. Each coset
  /// has a string with the pattern `origin`, and place i holds its product with `products[i]`.
  struct group {
    unsigned origin = 0;
    /// Bit p is set if the group has the strings with pattern p.
    unsigned patterns = 0;
    /// The places that any rotation touches.
    std::vector<unsigned> places;
    std::vector<mixing> mixings;
  };

  /// How a coset lies in its array, as seen from one of its strings.
  struct layout {
    /// That string's.
    std::uint8_t place = 0;
    /// Bit i says that place i holds the negative of its term's coefficient.
    std::uint8_t signs = 0;
  };

  /// It depends only on the string's pattern, and on `x_meets_z` of the string with itself and with
  /// each member of the basis.
  layout layout_of(std::span<const std::uint64_t> string, const group& own) const;

  /// Each of these bits is set in one member of the basis alone.
  std::vector<std::size_t> pivots;
  /// Number i is the product of those members of the basis whose bits are set in i.
  std::vector<bit_string> products;
  std::vector<group> groups;
};

/// Fuses the steps of one operation, if that saves work.
std::optional<fusion> fuse(std::span<const step> steps);

} // namespace pauli
