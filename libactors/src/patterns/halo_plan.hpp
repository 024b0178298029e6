#pragma once

#include "actors/halo_array.hpp"

#include <vector>

namespace actors::patterns {

/// Cells of one rank's block that lie in one rank's halo. Both origins are in padded blocks.
struct halo_piece {
  /// The other end, in the mesh. It may be this rank.
  int peer = 0;
  buffer_shape from;
  buffer_shape to;
  buffer_shape extent;
};

/// Both ends list the pieces between them in the same order.
struct halo_plan {
  std::vector<halo_piece> sent;
  std::vector<halo_piece> received;
};

/// Along each axis, a padded block is cut wherever the halo starts or the owner changes. A piece is
/// one such stretch of each axis, so one rule serves every width and number of axes.
halo_plan plan_halo(const sharded_array& array, const buffer_shape& widths, halo_reach reach);

} // namespace actors::patterns
