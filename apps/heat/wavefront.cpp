// A window moves over the block, and takes all steps in each place while its cells are in the
// cache. Each step's window lies one row above and one column left of the step's before. So all
// that it reads has been computed, and all that it overwrites has been read for the last time.

#include "wavefront.hpp"

#include <algorithm>

namespace heat {

namespace {

/// A window has about this many cells. Long rows suit the processor's prefetching, but the cache
/// has to hold two for each step.
constexpr std::size_t window_cells = 16'384;
constexpr std::size_t widest_window = 5000;

/// Rows or columns of a padded block.
struct lines {
  std::size_t begin;
  std::size_t end;
};

/// The part of `all` that `window` covers once it is moved back by `lag`.
lines covered(lines all, lines window, std::size_t lag) {
  auto moved = [&](std::size_t line) {
    return std::clamp(line, all.begin + lag, all.end + lag) - lag;
  };
  return {moved(window.begin), moved(window.end)};
}

lines rows_of(const tile& part) {
  return {part.first / part.pitch, part.first / part.pitch + part.rows};
}

lines columns_of(const tile& part) {
  return {part.first % part.pitch, part.first % part.pitch + part.columns};
}

} // namespace

// A step more costs a line of halo that two ranks compute, so a block must have many more.
std::size_t steps_for_each_pass(grid_size grid, grid_size ranks) {
  constexpr std::size_t cached_cells = 131'072;
  constexpr std::size_t most_steps = 16;
  std::size_t rows = grid.height / ranks.height;
  std::size_t columns = grid.width / ranks.width;
  if (rows * columns <= cached_cells)
    return 1;
  return std::clamp<std::size_t>(std::min(rows, columns) / 16, 1, most_steps);
}

void diffuse_in_one_pass(double* now, double* next, const block& own, std::size_t steps,
                         double rate) {
  auto step_in = [&](std::size_t step, const tile& part) {
    diffuse_on_cpu(step % 2 == 0 ? now : next, step % 2 == 0 ? next : now, part, rate);
  };
  tile widest = own.grown(steps - 1);
  if (steps == 1 || widest.rows * widest.columns <= window_cells) {
    for (std::size_t step = 0; step < steps; ++step)
      step_in(step, own.grown(steps - 1 - step));
    return;
  }

  std::size_t right = columns_of(widest).end + steps;
  std::size_t bottom = rows_of(widest).end + steps;
  std::size_t width = right / (right / widest_window + 1) + 1;
  std::size_t height = window_cells / width;
  for (std::size_t left = 0; left < right; left += width) {
    for (std::size_t top = 0; top < bottom; top += height) {
      for (std::size_t step = 0; step < steps; ++step) {
        tile all = own.grown(steps - 1 - step);
        lines down = covered(rows_of(all), {top, top + height}, step);
        lines across = covered(columns_of(all), {left, left + width}, step);
        step_in(step, {down.begin * all.pitch + across.begin, down.end - down.begin,
                       across.end - across.begin, all.pitch});
      }
    }
  }
}

} // namespace heat
