#pragma once

// Two coefficients in one vector register. Whether a term survives a step is as good as random, and
// masks let the loops over terms decide that without a branch.

#include <bit>
#include <cstdint>

namespace pauli {

using two_doubles [[gnu::vector_size(16)]] = double;

/// For each of `two_doubles`, all bits or none. With 64-bit elements, GCC would leave the vector
/// registers for each selection.
using lane_mask [[gnu::vector_size(16)]] = std::int32_t;

inline lane_mask mask_of(bool first, bool second) {
  return -lane_mask{first, first, second, second};
}

/// 1 or 0.
inline unsigned is_set(lane_mask mask, unsigned lane) {
  return mask[2 * lane] & 1;
}

inline lane_mask is_above(two_doubles values, double limit) {
  return std::bit_cast<lane_mask>(values > limit);
}

/// The values where the mask is set, and zero elsewhere.
inline two_doubles only(lane_mask mask, two_doubles values) {
  return std::bit_cast<two_doubles>(std::bit_cast<lane_mask>(values) & mask);
}

inline two_doubles one_if(lane_mask mask) {
  return only(mask, two_doubles{1, 1});
}

inline two_doubles choose(lane_mask mask, two_doubles if_set, two_doubles if_not) {
  return std::bit_cast<two_doubles>((std::bit_cast<lane_mask>(if_set) & mask) |
                                    (std::bit_cast<lane_mask>(if_not) & ~mask));
}

inline two_doubles magnitudes(two_doubles values) {
  return only(~std::bit_cast<lane_mask>(two_doubles{-0.0, -0.0}), values);
}

} // namespace pauli
