#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace pauli {

/// A GF(2)-linear function from strings to the bits of a `Value`, with a table for each byte.
template <class Value>
class linear_map {
public:
  linear_map() = default;

  /// `columns[i]` is the value of the string in which only bit i is set.
  explicit linear_map(std::span<const Value> columns) {
    for (std::size_t word = 0; 64 * word < columns.size(); ++word)
      add_word(word, columns.subspan(64 * word, 64));
  }

  Value operator()(std::span<const std::uint64_t> bits) const {
    Value sum = 0;
    for (const word_tables& tables : words_) {
      const auto* bytes = reinterpret_cast<const unsigned char*>(&bits[tables.word]);
      for (std::size_t byte = 0; byte < 8; ++byte)
        sum ^= tables.values[byte][bytes[byte]];
    }
    return sum;
  }

  /// For strings of `width` words: 256 values for each byte in turn, whose exclusive or it is.
  std::vector<std::uint64_t> tables(std::size_t width) const {
    std::vector<std::uint64_t> flat(width * 8 * 256);
    for (const word_tables& each : words_)
      for (std::size_t byte = 0; byte < 8; ++byte)
        std::ranges::copy(each.values[byte], &flat[(8 * each.word + byte) * 256]);
    return flat;
  }

private:
  static_assert(std::endian::native == std::endian::little, "a word is read byte by byte");

  struct word_tables {
    std::size_t word;
    std::array<std::array<Value, 256>, 8> values;
  };

  void add_word(std::size_t word, std::span<const Value> columns) {
    Value any = 0;
    for (Value column : columns)
      any |= column;
    if (any == 0)
      return;
    word_tables& tables = words_.emplace_back();
    tables.word = word;
    for (std::size_t bit = 0; bit < 64; ++bit) {
      std::array<Value, 256>& values = tables.values[bit / 8];
      std::size_t known = std::size_t{1} << (bit % 8);
      for (std::size_t lower = 0; lower < known; ++lower)
        values[known + lower] = values[lower] ^ columns[bit];
    }
  }

  std::vector<word_tables> words_;
};

} // namespace pauli
