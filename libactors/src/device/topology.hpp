#pragma once

#include <vector>

namespace actors::detail {

/// The parts of the machine that hold a core, from the largest to the smallest, each by a number:
/// its package, NUMA group, die and third-level cache. The smallest is the core's *domain*. A cache
/// line is much slower to leave a domain than to move within it.
using domain_path = std::vector<int>;

/// Where a pinned rank runs.
struct core_share {
  std::vector<int> cores;
  /// That of the first core.
  domain_path path;
};

/// Divides the cores `allowed` among `ranks`, so that ranks with close numbers are close on the
/// machine. Throws `error` if hwloc cannot describe it.
std::vector<core_share> deal_cores(const std::vector<int>& allowed, int ranks);

/// Keeps the calling thread, and those that it starts, to `cores`. Throws `error`.
void pin_this_thread(const std::vector<int>& cores);

} // namespace actors::detail
