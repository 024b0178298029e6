#pragma once

#include "block.hpp"

namespace heat {

/// The steps for each pass over memory that suit the blocks of `grid`: 1 if they stay in the cache.
std::size_t steps_for_each_pass(grid_size grid, grid_size ranks);

/// Takes `steps` steps in one pass over two padded blocks, from `now` to `next` and back in turn.
/// `now` must be right for `steps` cells around the block. Each cell gets the bits that as many
/// calls of `diffuse_on_cpu` would give it.
void diffuse_in_one_pass(double* now, double* next, const block& own, std::size_t steps,
                         double rate);

} // namespace heat
