#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace actors::detail {

/// Copies in runs that are too short for the C library to use `rep movsb`.
void copy_in_short_runs(std::byte* to, const std::byte* from, std::size_t bytes);

inline constexpr std::size_t short_run_bytes = 2048;

/// Copies between buffers that are apart, the same or empty.
///
/// On AMD's Zen, `rep movsb` is 20 times slower if the target lies up to 31 bytes further into its
/// page than the source, as the second of two equal vectors from malloc does.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  auto lead = reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  if (bytes > short_run_bytes && (lead - 1) % 4096 < 31)
    copy_in_short_runs(to, from, bytes);
  else if (bytes != 0 && to != from)
    std::memcpy(to, from, bytes);
}

/// Copies between buffers that are apart, and leaves the target in no cache. Later stores of this
/// thread are seen after it, as after a plain copy.
void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes);

/// Adds `bytes` to the end of `whole`, in such short runs.
void append_bytes(std::vector<std::byte>& whole, std::span<const std::byte> bytes);

inline void assign_bytes(std::vector<std::byte>& whole, std::span<const std::byte> bytes) {
  whole.clear();
  append_bytes(whole, bytes);
}

inline std::vector<std::byte> copy_of(std::span<const std::byte> bytes) {
  std::vector<std::byte> whole;
  append_bytes(whole, bytes);
  return whole;
}

} // namespace actors::detail
