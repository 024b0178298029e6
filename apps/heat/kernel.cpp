#include "kernel.hpp"

namespace heat {

namespace {

[[gnu::always_inline]] inline void sweep(const double* __restrict from, double* __restrict to,
                                         tile part, double rate) {
  for (std::size_t row = 0; row < part.rows; ++row) {
    std::size_t first = part.first + row * part.pitch;
    for (std::size_t cell = first; cell < first + part.columns; ++cell)
      to[cell] = next_value(from + cell, part.pitch, rate);
  }
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void sweep_with_avx2(const double* __restrict from, double* __restrict to,
                                             const tile& part, double rate) {
  sweep(from, to, part, rate);
}
#endif

} // namespace

void diffuse_on_cpu(const double* from, double* to, const tile& part, double rate) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    sweep_with_avx2(from, to, part, rate);
    return;
  }
#endif
  sweep(from, to, part, rate);
}

} // namespace heat
