#include "reduce/copy.hpp"

#include <algorithm>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace actors::detail {

// A compiler that saw the limit on the length would put in a `rep` of its own.
void copy_in_short_runs(std::byte* to, const std::byte* from, std::size_t bytes) {
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;
  for (std::size_t at = 0; at < bytes; at += short_run_bytes)
    copy(to + at, from + at, std::min(short_run_bytes, bytes - at));
}

// Only whole lines are streamed, since memory would have to be read to complete a part of one.
void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t at = 0;
#if defined(__x86_64__)
  constexpr std::size_t line = 64;
  at = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
  copy_bytes(to, from, at);
  for (; at + line <= bytes; at += line)
    for (std::size_t part = at; part < at + line; part += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + part),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + part)));
  _mm_sfence();
#endif
  copy_bytes(to + at, from + at, bytes - at);
}

void append_bytes(std::vector<std::byte>& whole, std::span<const std::byte> bytes) {
  if (whole.capacity() - whole.size() < bytes.size())
    whole.reserve(whole.size() + std::max(whole.size(), bytes.size()));
  for (std::size_t at = 0; at < bytes.size(); at += short_run_bytes) {
    std::span<const std::byte> run =
        bytes.subspan(at, std::min(short_run_bytes, bytes.size() - at));
    whole.insert(whole.end(), run.begin(), run.end());
  }
}

} // namespace actors::detail
