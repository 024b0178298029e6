#pragma once

#include <cstddef>

namespace actors {

/// How many bytes of one rank's messages may wait for their handlers. Ranks need not agree on them.
struct inbox_limits {
  /// For each receiver. Beyond it, a blocking body's `send` waits for room. The default, 0, stands
  /// for 128 MiB divided by the number of ranks, but at least 256 KiB and at most 32 MiB.
  std::size_t window = 0;

  /// What sends that cannot wait may put beyond the windows, for all receivers together. A rank
  /// that needs more fails.
  std::size_t overflow = std::size_t{1} << 30U;
};

} // namespace actors
