#pragma once

#include "sample.hpp"

#include <optional>

namespace bench {

int usable_cores();

/// The seconds that a cache line takes from the first usable core to the second and back, now. It
/// is 0 with one core.
double cache_line_round_trip();

/// The least time for `plan` on `ranks`, given `round_trip`: one transfer of a cache line, or what
/// the loop itself does and the fewest copies, all at one core's own rate.
double limit_of(const trial& plan, int ranks, double round_trip);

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
