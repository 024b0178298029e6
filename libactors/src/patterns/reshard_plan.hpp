#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace actors::patterns {

/// What a mesh axis does with an array: the number of the array's axis that it splits, or one of
/// the two constants.
using role = int;
inline constexpr role holds_copies = -1;
inline constexpr role holds_terms = -2;

/// A layout, as the role of each mesh axis.
using roles = std::vector<role>;

enum class reshard_method : std::uint8_t {
  local,
  all_gather,
  all_to_all,
  all_reduce,
  reduce_scatter
};

struct reshard_step {
  reshard_method method;
  /// The mesh axes along which elements travel. Only an `all_to_all` has more than one.
  std::vector<std::size_t> along;
  roles result;
};

/// The steps that take an array of `dimensions` axes from one layout to another. There is at least
/// one.
///
/// Blocks shrink before they are summed, and grow last: what can be sliced is sliced, sums are
/// scattered where they can be, the rest are all-reduced, one all-to-all moves what changes its
/// owner, and all-gathers make the copies.
std::vector<reshard_step> plan_reshard(const roles& from, const roles& to, std::size_t dimensions);

} // namespace actors::patterns
