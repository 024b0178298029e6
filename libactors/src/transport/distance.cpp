#include "transport/distance.hpp"

#include <array>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace actors::detail {

std::chrono::nanoseconds memory_latency() {
#if defined(__x86_64__)
  static const std::chrono::nanoseconds median = [] {
    alignas(2 * tuning::cache_line) static std::array<char, 2 * tuning::cache_line> line{1};
    std::array<std::chrono::nanoseconds, 15> times{};
    for (std::chrono::nanoseconds& each : times) {
      _mm_clflush(line.data());
      _mm_mfence();
      auto before = std::chrono::steady_clock::now();
      _mm_lfence();
      [[maybe_unused]] char loaded = *static_cast<volatile char*>(line.data());
      each = std::chrono::steady_clock::now() - before;
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }();
  return median;
#else
  return std::chrono::nanoseconds::max();
#endif
}

} // namespace actors::detail
