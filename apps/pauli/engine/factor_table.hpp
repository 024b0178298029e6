#pragma once

#include "engine/portable.hpp"

#include <cstddef>
#include <cstdint>

namespace pauli {

/// Gives a string the product of many channels' factors, from words that a `damping` has laid out
/// in host or device memory.
///
/// Which probes a string anticommutes with is a linear function of it: its pattern. The probes of a
/// channel lie within one byte of the pattern, and each byte has a table of products. A pattern is
/// worked out one block at a time, from only those bits of the string that the block depends on.
struct factor_table {
  static constexpr std::size_t block_words = 4;
  static constexpr std::size_t word_factors = std::size_t{8} * 256;

  /// Each block has a mask of the bits that it depends on, and then its pattern for each bit.
  const std::uint64_t* blocks = nullptr;
  /// 256 for each byte of the pattern.
  const std::uint64_t* factors = nullptr;
  std::size_t block_count = 0;

  PAULI_PORTABLE static std::size_t words_in_block(std::size_t width) {
    return width * (1 + 64 * block_words);
  }

  /// Calls `visit(index, word)` for each word of the string's pattern that is not zero.
  template <class Bits, class Visit>
  PAULI_PORTABLE void for_each_word(const Bits& bits, Visit visit) const {
    std::size_t width = bits.size();
    for (std::size_t block = 0; block < block_count; ++block) {
      const std::uint64_t* mask = blocks + block * words_in_block(width);
      // NOLINTNEXTLINE(modernize-avoid-c-arrays): device code cannot call the members of std::array
      std::uint64_t pattern[block_words] = {};
      for (std::size_t index = 0; index < width; ++index) {
        for (std::uint64_t rest = bits[index] & mask[index]; rest != 0; rest &= rest - 1) {
          const std::uint64_t* column =
              mask + width + (64 * index + lowest_one(rest)) * block_words;
          for (std::size_t word = 0; word < block_words; ++word)
            pattern[word] ^= column[word];
        }
      }
      for (std::size_t word = 0; word < block_words; ++word)
        if (pattern[word] != 0)
          visit(block * block_words + word, pattern[word]);
    }
  }

  /// The product of the factors for word number `index` of a pattern.
  PAULI_PORTABLE double factor_of_word(std::size_t index, std::uint64_t word) const {
    const std::uint64_t* tables = factors + index * word_factors;
    auto at = [&](std::size_t byte) {
      return same_bits<double>(tables[256 * byte + (word >> (8 * byte) & 0xff)]);
    };
    return at(0) * at(1) * (at(2) * at(3)) * (at(4) * at(5) * (at(6) * at(7)));
  }

  template <class Bits>
  PAULI_PORTABLE double operator()(const Bits& bits) const {
    double product = 1;
    for_each_word(bits, [&](std::size_t index, std::uint64_t word) {
      product *= factor_of_word(index, word);
    });
    return product;
  }
};

} // namespace pauli
