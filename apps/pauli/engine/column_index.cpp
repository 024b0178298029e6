#include "engine/column_index.hpp"

#include "engine/scratch.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace pauli {

namespace {

/// Two rows of a matrix of 64 by 64 bits, in one vector register.
using two_rows [[gnu::vector_size(16)]] = std::uint64_t;

/// Swaps the upper right quarter with the lower left one in each square of twice `Side` bits, for
/// rows that are `Side` apart. Doing so for every power of two transposes the matrix.
template <unsigned Side>
void swap_quarters(two_rows& upper, two_rows& lower) {
  constexpr std::uint64_t left = ~std::uint64_t{0} / ((std::uint64_t{1} << Side) + 1);
  two_rows difference = (upper >> Side ^ lower) & left;
  upper ^= difference << Side;
  lower ^= difference;
}

/// Three of those swaps, among eight rows that are `Apart` apart.
template <unsigned Apart>
[[gnu::always_inline]] inline void swap_among(std::array<two_rows, 8>& rows) {
  for (std::size_t row : {0, 1, 2, 3})
    swap_quarters<4 * Apart>(rows[row], rows[row + 4]);
  for (std::size_t row : {0, 1, 4, 5})
    swap_quarters<2 * Apart>(rows[row], rows[row + 2]);
  for (std::size_t row : {0, 2, 4, 6})
    swap_quarters<Apart>(rows[row], rows[row + 1]);
}

} // namespace

// With an odd capacity, a block's words fall into different sets of the cache.
void column_index::reset(std::size_t blocks) {
  capacity_ = 0;
  make_room(words_, 64 * width_ * (blocks | 1));
  capacity_ = blocks | 1;
}

void column_index::set(std::size_t block, std::size_t word, const std::byte* rows,
                       std::size_t spacing) {
  auto row_at = [&](std::size_t index) {
    std::uint64_t row = 0;
    std::memcpy(&row, rows + index * spacing, sizeof row);
    return row;
  };
  std::array<std::uint64_t, block_terms> halfway;
  std::array<two_rows, 8> some;
  for (std::size_t first = 0; first < 8; first += 2) {
    for (std::size_t index = 0; index < 8; ++index)
      some[index] = two_rows{row_at(first + 8 * index), row_at(first + 8 * index + 1)};
    swap_among<8>(some);
    for (std::size_t index = 0; index < 8; ++index)
      std::memcpy(&halfway[first + 8 * index], &some[index], sizeof(two_rows));
  }
  std::size_t stride = capacity_;
  std::uint64_t* columns = &words_[64 * word * stride + block];
  for (std::size_t first = 0; first < 64; first += 16) {
    for (std::size_t index = 0; index < 8; ++index)
      some[index] = two_rows{halfway[first + index], halfway[first + 8 + index]};
    swap_among<1>(some);
    for (std::size_t index = 0; index < 8; ++index) {
      columns[(first + index) * stride] = some[index][0];
      columns[(first + 8 + index) * stride] = some[index][1];
    }
  }
}

void column_index::add_up(std::span<const std::size_t> positions,
                          std::span<std::uint64_t> sums) const {
  std::ranges::fill(sums, 0);
  for (std::size_t position : positions) {
    const std::uint64_t* column = words_.data() + position * capacity_;
    for (std::size_t block = 0; block < sums.size(); ++block)
      sums[block] ^= column[block];
  }
}

} // namespace pauli
