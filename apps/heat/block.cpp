#include "block.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace heat {

namespace {

/// The part of `length` cells from `first` on that touches no other block, as offset and length.
std::pair<std::size_t, std::size_t> inner_part(std::size_t first, std::size_t length,
                                               std::size_t total) {
  std::size_t offset = std::min<std::size_t>(length, first > 0 ? 1 : 0);
  std::size_t tail = std::min<std::size_t>(length - offset, first + length < total ? 1 : 0);
  return {offset, length - offset - tail};
}

double sine_at(std::size_t index, std::size_t length) {
  return std::sin(std::numbers::pi * static_cast<double>(index + 1) /
                  static_cast<double>(length + 1));
}

struct disc {
  double x;
  double y;
  double radius;
  double warmth;
};

/// In units of the grid's shorter side, from its middle. They turn by the golden angle.
std::vector<disc> spiral_of_discs() {
  constexpr int count = 21;
  std::vector<disc> discs;
  for (int number = 0; number < count; ++number) {
    double outwards = std::sqrt((number + 0.5) / count);
    double angle = number * 2 * std::numbers::pi * (2 - std::numbers::phi);
    discs.push_back({0.43 * outwards * std::cos(angle), 0.43 * outwards * std::sin(angle),
                     0.085 - 0.04 * outwards, 1 - 0.4 * number / count});
  }
  return discs;
}

/// The last step of SplitMix64.
std::uint64_t scrambled(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

} // namespace

grid_size arrange_ranks(grid_size grid, int ranks) {
  // A column is not contiguous, so a cut along one counts double.
  auto cost = [&](grid_size mesh) {
    return (mesh.height - 1) * grid.width + 2 * (mesh.width - 1) * grid.height;
  };
  auto count = static_cast<std::size_t>(ranks);
  grid_size best{1, count};
  for (std::size_t across = 2; across <= count; ++across)
    if (count % across == 0 && cost({across, count / across}) < cost(best))
      best = {across, count / across};
  return best;
}

tile block::interior() const {
  auto [down, inner_rows] = inner_part(top, rows, grid.height);
  auto [across, inner_columns] = inner_part(left, columns, grid.width);
  tile all = whole();
  return {all.first + down * all.pitch + across, inner_rows, inner_columns, all.pitch};
}

std::vector<tile> block::rim() const {
  auto [down, inner_rows] = inner_part(top, rows, grid.height);
  auto [across, inner_columns] = inner_part(left, columns, grid.width);
  std::vector<tile> tiles;
  auto add = [&, all = whole()](std::size_t row, std::size_t height, std::size_t column,
                                std::size_t width) {
    if (height > 0 && width > 0)
      tiles.push_back({all.first + row * all.pitch + column, height, width, all.pitch});
  };
  add(0, down, 0, columns);
  add(down + inner_rows, rows - down - inner_rows, 0, columns);
  add(down, inner_rows, 0, across);
  add(down, inner_rows, across + inner_columns, columns - across - inner_columns);
  return tiles;
}

void block::draw(pattern shown, double* cells, std::size_t pitch) const {
  const std::vector<disc> discs = spiral_of_discs();
  auto from_middle = [unit = static_cast<double>(std::min(grid.width, grid.height))](
                         std::size_t index, std::size_t length) {
    return (static_cast<double>(index) + 0.5 - static_cast<double>(length) / 2) / unit;
  };
  auto warmth_at = [&](std::size_t row, std::size_t column) {
    if (shown == pattern::sine)
      return sine_at(row, grid.height) * sine_at(column, grid.width);
    for (const disc& each : discs) {
      double x = from_middle(column, grid.width) - each.x;
      double y = from_middle(row, grid.height) - each.y;
      if (x * x + y * y < each.radius * each.radius)
        return each.warmth;
    }
    return 0.05;
  };
  for (std::size_t row = 0; row < rows; ++row)
    for (std::size_t column = 0; column < columns; ++column)
      cells[row * pitch + column] = warmth_at(top + row, left + column);
}

std::uint64_t block::checksum(const double* cells, std::size_t pitch) const {
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < rows; ++row)
    for (std::size_t column = 0; column < columns; ++column)
      sum += scrambled(scrambled((top + row) * grid.width + left + column + 1) ^
                       std::bit_cast<std::uint64_t>(cells[row * pitch + column]));
  return sum;
}

} // namespace heat
