#pragma once

// One rank's share of the grid. It is free of libactors, so that the benchmark on MPI can use it.

#include "field.hpp"
#include "kernel.hpp"

#include <array>
#include <cstdint>

namespace heat {

enum class pattern : std::uint8_t {
  /// Warm discs on a spiral, on a cold plate.
  discs,
  /// The grid's slowest mode, which keeps its shape as it decays.
  sine,
};

/// The ranks along the width and along the height that have the least to exchange.
grid_size arrange_ranks(grid_size grid, int ranks);

/// What an exchange of halos costs, as the number of cells that could be stepped meanwhile.
inline constexpr std::size_t exchange_within_host = 4096;
inline constexpr std::size_t exchange_between_devices = 131'072;

/// The steps to take for each exchange. That needs a halo as deep, whose cells two ranks compute.
std::size_t choose_depth(grid_size grid, grid_size ranks, std::size_t exchange_cost);

/// Where a rank's cells lie along one axis.
struct extent {
  std::size_t total = 0;
  std::size_t first = 0;
  std::size_t length = 0;
  /// The cells of padding on each side.
  std::size_t halo = 0;
};

/// Where a rank's cells lie. With the halo around them, they make its padded block.
struct block {
  extent rows;
  extent columns;

  /// The block, with up to `margin` cells of the grid around it. An empty block stays empty.
  tile grown(std::size_t margin) const;

  tile whole() const { return grown(0); }

  /// The cells that need nothing from another rank.
  tile interior() const;

  /// The rest of `grown(margin)`: above, below, to the left and to the right.
  std::array<tile, 4> rim(std::size_t margin) const;

  /// Writes the block's part of `shown` to `cells`, whose rows are `pitch` apart.
  void draw(pattern shown, double* cells, std::size_t pitch) const;

  /// The block's term of the grid's checksum, which is their sum modulo 2^64.
  std::uint64_t checksum(const double* cells, std::size_t pitch) const;
};

} // namespace heat
