#pragma once

#include "reduce/copy.hpp"
#include "transport/tuning.hpp"

#include <chrono>

namespace actors::detail {

/// How long this machine takes to load a line that is in no cache, with the clock's own time. It is
/// the longest possible where `stream_bytes` is a plain copy.
std::chrono::nanoseconds memory_latency();

/// Tells whether a peer's core is *far*: a line comes from its cache hardly sooner than from
/// memory, as across sockets or chiplets. A payload then reaches it faster through memory.
///
/// It is measured, since threads move, and so do a virtual machine's cores without its knowing.
class distance_gauge {
public:
  bool is_far() const { return score_ > 0; }

  /// Calls `load`, and times it if that is wanted. Both return whether it has read a line that the
  /// peer had newly written.
  template <class Load>
  bool measure_if(bool is_wanted, Load load) {
    if (!is_wanted)
      return load();
    auto before = std::chrono::steady_clock::now();
    bool is_fresh = load();
    std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - before;
    if (is_fresh)
      vote(taken > memory_latency() / 5 * 4);
    return is_fresh;
  }

  /// Measures on the first line of a buffer that the peer has filled. One that the peer has left as
  /// it was may still be in this core's cache, which is as good as near.
  bool is_far_from(const volatile std::byte* line) {
    measure_if(true, [line] {
      [[maybe_unused]] std::byte loaded = *line;
      return true;
    });
    return is_far();
  }

  /// One odd measurement does not change a settled answer.
  void vote(bool seems_far) { score_ = std::clamp(score_ + (seems_far ? 1 : -1), -1, 2); }

private:
  int score_ = 0;
};

/// Whether an output of this size will have left the caches before it is read.
constexpr bool outgrows_caches(std::size_t bytes) {
  return bytes >= tuning::uncached_bytes;
}

/// Copies as `copy_bytes` does; but past the caches if the next reader would gain nothing from
/// them.
inline void copy_payload(std::byte* to, const std::byte* from, std::size_t bytes,
                         bool skips_caches) {
  if (skips_caches && bytes >= tuning::streaming_bytes && to != from)
    stream_bytes(to, from, bytes);
  else
    copy_bytes(to, from, bytes);
}

} // namespace actors::detail
