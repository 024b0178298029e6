#include "reduce/copy.hpp"

#include <algorithm>

namespace actors::detail {

// A compiler that saw the limit on the length would put in a `rep` of its own.
void copy_in_short_runs(std::byte* to, const std::byte* from, std::size_t bytes) {
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;
  for (std::size_t at = 0; at < bytes; at += short_run_bytes)
    copy(to + at, from + at, std::min(short_run_bytes, bytes - at));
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
