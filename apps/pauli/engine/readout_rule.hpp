#pragma once

#include "engine/factor_table.hpp"
#include "engine/portable.hpp"
#include "engine/term.hpp"

#include <cstddef>
#include <cstdint>

namespace pauli {

/// Gives a stored string its expectation in a product state.
///
/// With each qubit's Z and X in the Clifford frame as the probes, a string's pattern spells out the
/// product that it stands for, and the factors are the state's. Only the sign is then missing, and
/// multiplying the images of those X and Z yields it.
struct readout_rule {
  static constexpr std::size_t filter_count = 16;
  static constexpr std::size_t max_words = 16;

  factor_table state;
  /// Strings that any string with an expectation commutes with. Each stops half of the others.
  const std::uint64_t* filters = nullptr;
  /// For each qubit's X and then its Z: the image's string, and its phase.
  const std::uint64_t* images = nullptr;

  template <class Bits>
  PAULI_PORTABLE double operator()(const Bits& bits) const {
    for (std::size_t index = 0; index < filter_count; ++index)
      if (anticommute(bits, filters + index * bits.size()))
        return 0;

    constexpr std::uint64_t x_parts = 0x5555'5555'5555'5555;
    std::size_t words = bits.size() / 2;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): device code cannot call the members of std::array
    std::uint64_t z_part[max_words] = {};
    std::uint64_t phase = 0;
    std::uint64_t crossings = 0;
    double product = 1;
    state.for_each_word(bits, [&](std::size_t index, std::uint64_t pattern) {
      product *= state.factor_of_word(index, pattern);
      phase += count_ones(pattern & pattern >> 1 & x_parts); // Y = i X Z
      for (; pattern != 0; pattern &= pattern - 1) {
        const std::uint64_t* image = images + (64 * index + lowest_one(pattern)) * (2 * words + 1);
        for (std::size_t word = 0; word < words; ++word) {
          crossings ^= z_part[word] & image[word];
          z_part[word] ^= image[words + word];
        }
        phase += image[2 * words];
      }
    });
    return (phase / 2 + parity(crossings)) % 2 == 0 ? product : -product;
  }
};

} // namespace pauli
