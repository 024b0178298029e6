#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace actors::detail {

/// Paces a loop that polls the GPU, which cannot wake anybody once it has failed. The loop only
/// yields at first, and then rests for 1/64 of the time that it has waited so far.
class poll_pace {
public:
  using clock = std::chrono::steady_clock;

  explicit poll_pace(clock::duration eager_time = std::chrono::milliseconds{1})
      : eager_time_(eager_time) {}

  clock::duration waited() const { return clock::now() - start_; }

  /// Zero means yield.
  clock::duration rest() const {
    using namespace std::chrono_literals;
    clock::duration so_far = waited();
    return so_far < eager_time_ ? 0ms : std::min<clock::duration>(so_far / 64, 1ms);
  }

  void pause() const {
    if (clock::duration length = rest(); length.count() > 0)
      std::this_thread::sleep_for(length);
    else
      std::this_thread::yield();
  }

private:
  clock::duration eager_time_;
  clock::time_point start_ = clock::now();
};

} // namespace actors::detail
