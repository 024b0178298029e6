#pragma once

// One rank's share of the grid. It is free of libactors, so that the benchmark on MPI can use it.

#include "field.hpp"
#include "kernel.hpp"

#include <cstdint>
#include <vector>

namespace heat {

enum class pattern : std::uint8_t {
  /// Warm discs on a spiral, on a cold plate.
  discs,
  /// The grid's slowest mode, which keeps its shape as it decays.
  sine,
};

/// The ranks along the width and along the height that have the least to exchange.
grid_size arrange_ranks(grid_size grid, int ranks);

/// Where a rank's cells lie. With a halo of one cell around them, they make its padded block.
struct block {
  grid_size grid;
  std::size_t top = 0;
  std::size_t left = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;

  tile whole() const { return {columns + 3, rows, columns, columns + 2}; }

  /// The cells that need nothing from another rank.
  tile interior() const;

  /// The others, in tiles that are not empty.
  std::vector<tile> rim() const;

  /// Writes the block's part of `shown` to `cells`, whose rows are `pitch` apart.
  void draw(pattern shown, double* cells, std::size_t pitch) const;

  /// The block's term of the grid's checksum, which is their sum modulo 2^64.
  std::uint64_t checksum(const double* cells, std::size_t pitch) const;
};

} // namespace heat
