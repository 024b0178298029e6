#pragma once

#include "protocol/wait_graph.hpp"
#include "supervision/port.hpp"

namespace actors::detail {

/// Times the ranks' waits from one survey to the next, and warns of those that grow long.
class wait_timer {
public:
  wait_timer(const supervision_settings& job, supervisor_port& port, int ranks)
      : settings_(job), port_(port), waits_(ranks) {}

  /// The job's own time. A gap between readings counts for a second at most, so that a job that was
  /// suspended does not wake to find every rank late.
  seconds now();

  /// The ranks are about to handle a request of a service.
  void begin_request();

  /// Sets `waited` and `stalled` in each position.
  void stamp(snapshot& positions);

  /// Restarts the waits that a long phase excuses, and logs a warning if one is due.
  std::optional<verdict> review(const wait_graph& graph);

  /// Gives the warning that `review` has returned.
  void warn(const wait_graph& graph, verdict late);

private:
  struct wait {
    std::uint64_t id = 0;
    seconds since{0};
    /// The rank's last call when a warning last named it.
    std::optional<call_serial> warned_at;
  };

  const supervision_settings& settings_;
  supervisor_port& port_;
  std::vector<wait> waits_;
  /// A number that changes whenever any rank gets further, and when it last did.
  std::uint64_t progress_ = 0;
  seconds progressed_at_{0};
  seconds last_reading_ = port_.now();
  seconds now_{0};
  seconds next_warning_{0};
};

} // namespace actors::detail
