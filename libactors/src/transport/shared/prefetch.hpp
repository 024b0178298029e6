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

} // namespace actors::detail
