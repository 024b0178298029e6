#include "block.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

namespace heat {

namespace {

/// Cells along one axis of a padded block.
struct span {
  std::size_t begin;
  std::size_t end;
};

span grow(const extent& own, std::size_t margin) {
  return {own.halo - std::min(margin, own.first),
          own.halo + own.length + std::min(margin, own.total - own.first - own.length)};
}

/// The cells that touch no other block.
span shrink(const extent& own) {
  std::size_t head = std::min<std::size_t>(own.length, own.first > 0 ? 1 : 0);
  std::size_t tail =
      std::min<std::size_t>(own.length - head, own.first + own.length < own.total ? 1 : 0);
  return {own.halo + head, own.halo + own.length - tail};
}

tile tile_of(const block& own, span down, span across) {
  std::size_t pitch = own.columns.length + 2 * own.columns.halo;
  if (own.rows.length == 0 || own.columns.length == 0)
    return {0, 0, 0, pitch};
  return {down.begin * pitch + across.begin, down.end - down.begin, across.end - across.begin,
          pitch};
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

// Each step of a depth d costs 1/d of an exchange and about d/2 more lines of cells.
std::size_t choose_depth(grid_size grid, grid_size ranks, std::size_t exchange_cost) {
  constexpr std::size_t deepest = 16;
  std::size_t rows = grid.height / ranks.height;
  std::size_t columns = grid.width / ranks.width;
  std::size_t line = (ranks.height > 1 ? columns : 0) + (ranks.width > 1 ? rows : 0);
  auto best = static_cast<std::size_t>(std::sqrt(exchange_cost / std::max<std::size_t>(line, 1)));
  return std::max<std::size_t>(1, std::min({best, deepest, rows / 2, columns / 2}));
}

tile block::grown(std::size_t margin) const {
  return tile_of(*this, grow(rows, margin), grow(columns, margin));
}

tile block::interior() const {
  return tile_of(*this, shrink(rows), shrink(columns));
}

std::array<tile, 4> block::rim(std::size_t margin) const {
  span down = grow(rows, margin);
  span across = grow(columns, margin);
  span inner_down = shrink(rows);
  span inner_across = shrink(columns);
  return {tile_of(*this, {down.begin, inner_down.begin}, across),
          tile_of(*this, {inner_down.end, down.end}, across),
          tile_of(*this, inner_down, {across.begin, inner_across.begin}),
          tile_of(*this, inner_down, {inner_across.end, across.end})};
}

void block::draw(pattern shown, double* cells, std::size_t pitch) const {
  const std::vector<disc> discs = spiral_of_discs();
  auto from_middle = [unit = static_cast<double>(std::min(columns.total, rows.total))](
                         std::size_t index, std::size_t length) {
    return (static_cast<double>(index) + 0.5 - static_cast<double>(length) / 2) / unit;
  };
  auto warmth_at = [&](std::size_t row, std::size_t column) {
    if (shown == pattern::sine)
      return sine_at(row, rows.total) * sine_at(column, columns.total);
    for (const disc& each : discs) {
      double x = from_middle(column, columns.total) - each.x;
      double y = from_middle(row, rows.total) - each.y;
      if (x * x + y * y < each.radius * each.radius)
        return each.warmth;
    }
    return 0.05;
  };
  for (std::size_t row = 0; row < rows.length; ++row)
    for (std::size_t column = 0; column < columns.length; ++column)
      cells[row * pitch + column] = warmth_at(rows.first + row, columns.first + column);
}

std::uint64_t block::checksum(const double* cells, std::size_t pitch) const {
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < rows.length; ++row)
    for (std::size_t column = 0; column < columns.length; ++column)
      sum += scrambled(scrambled((rows.first + row) * columns.total + columns.first + column + 1) ^
                       std::bit_cast<std::uint64_t>(cells[row * pitch + column]));
  return sum;
}

} // namespace heat
