#pragma once

#include "job/settings.hpp"
#include "protocol/wait_graph.hpp"

namespace actors::detail {

/// Times the ranks' waits from one survey to the next, and warns of those that grow long.
class wait_timer {
public:
  wait_timer(const settings& job, int ranks) : settings_(job), waits_(ranks) {}

  /// The job's own time. A gap between readings counts for a second at most, so that a job that was
  /// suspended does not wake to find every rank late.
  seconds now();

  /// Sets `waited` in each position.
  void stamp(snapshot& positions);

  /// Restarts the waits that a long phase excuses, and logs a warning if one is due.
  void review(const wait_graph& graph);

private:
  struct wait {
    std::uint64_t id = 0;
    seconds since{0};
    /// The rank's last call when a warning last named it.
    std::optional<call_serial> warned_at;
  };

  const settings& settings_;
  std::vector<wait> waits_;
  std::chrono::steady_clock::time_point last_reading_ = std::chrono::steady_clock::now();
  seconds now_{0};
  seconds next_warning_{0};
};

} // namespace actors::detail
