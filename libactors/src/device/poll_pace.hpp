#pragma once

#include <algorithm>
#include <chrono>

namespace actors::detail {

/// Paces a loop that polls the GPU, which cannot wake anybody once it has failed. The loop only
/// yields at first, and then rests for 1/64 of the time that it has waited so far.
class poll_pace {
public:
  using clock = std::chrono::steady_clock;

  clock::duration waited() const { return clock::now() - start_; }

  /// Zero means yield.
  clock::duration rest() const {
    using namespace std::chrono_literals;
    clock::duration so_far = waited();
    return so_far < 1ms ? 0ms : std::min<clock::duration>(so_far / 64, 1ms);
  }

private:
  clock::time_point start_ = clock::now();
};

} // namespace actors::detail
