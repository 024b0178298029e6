#pragma once

// The process's table of descriptors, which the library shares with the program.

#include <cstddef>
#include <string>

namespace actors::detail {

/// Keeps any of the numbers 0, 1 and 2 that is closed from being given out, to CAF and UCX too. To
/// reads, writes and programs that are started it is still closed, and `dup2` replaces it.
void reserve_standard_descriptors();

/// How many more descriptors this process may open.
struct descriptor_room {
  std::size_t free = 0;
  std::size_t limit = 0;

  /// Raises the soft limit, if it must and may, so that `wanted` are free.
  static descriptor_room make(std::size_t wanted);

  /// What to say if `needed` are not free, and otherwise nothing.
  std::string shortage(std::size_t needed) const;
};

} // namespace actors::detail
