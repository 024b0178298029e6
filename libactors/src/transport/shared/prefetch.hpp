#pragma once

#include "transport/tuning.hpp"

namespace actors::detail {

/// Takes the cache lines from `begin` to `end` back from the cores that have read them.
inline void prefetch_for_write(const std::byte* begin, const std::byte* end) {
  for (const std::byte* line = begin; line < end; line += tuning::cache_line) {
#if defined(__x86_64__)
    // Without a flag for newer processors the compiler would prefetch for reading. Older ones take
    // this instruction for a no-op.
    asm volatile("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

/// For the writer of a ring, after a small send. A receive and a like send often follow, so it
/// takes back the next cell, and the lines for the payload after that.
inline void reclaim_ahead(const void* next_cell, const std::byte* payload, std::size_t bytes) {
  const auto* cell = static_cast<const std::byte*>(next_cell);
  prefetch_for_write(cell, cell + 1);
  if (bytes > tuning::cache_line && bytes < tuning::streaming_bytes)
    prefetch_for_write(payload, payload + bytes);
}

} // namespace actors::detail
