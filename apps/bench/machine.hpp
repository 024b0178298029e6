#pragma once

#include <optional>

namespace bench {

int usable_cores();

/// What the machine allows at best, and what waiting costs.
struct machine_figures {
  /// Between two spinning threads; empty with one core.
  std::optional<double> cache_line_round_trip_seconds;
  /// One thread copying 64 MiB.
  double memcpy_bytes_per_second = 0;
  /// The share of a core that a job uses while one rank waits a second for another.
  double waiting_core_share = 0;
};

machine_figures measure_machine();

} // namespace bench
