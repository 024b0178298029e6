#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

namespace pauli {

/// The strings of a list of terms as columns: for each bit of a string, a bit for each term.
///
/// The terms that anticommute with a generator are then the exclusive or of a few columns, in which
/// one word stands for a block of 64 terms.
class column_index {
public:
  static constexpr std::size_t block_terms = 64;

  /// A string has `width` words.
  column_index(std::size_t width, std::pmr::memory_resource& memory)
      : width_{width}, words_{&memory} {}

  /// The blocks that there is room for.
  std::size_t capacity() const { return capacity_; }

  /// Forgets all columns, and makes room for `blocks` blocks.
  void reset(std::size_t blocks);

  /// Takes in word number `word` of each string in block number `block`. The first such word is at
  /// `rows`, and they are `spacing` bytes apart.
  void set(std::size_t block, std::size_t word, const std::byte* rows, std::size_t spacing);

  /// Sets `sums`, a word for each block, to the exclusive or of the columns at `positions`.
  void add_up(std::span<const std::size_t> positions, std::span<std::uint64_t> sums) const;

private:
  std::size_t width_;
  std::size_t capacity_ = 0;
  /// `capacity_` for each column.
  std::pmr::vector<std::uint64_t> words_;
};

} // namespace pauli
