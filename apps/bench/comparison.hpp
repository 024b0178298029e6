#pragma once

#include "contender.hpp"

#include <optional>
#include <string>
#include <vector>

namespace bench {

/// One row of the table.
struct point {
  operation what = operation::barrier;
  std::size_t bytes = 0;
  /// The median time of a call, for each contender.
  std::vector<double> seconds;
  /// The fastest MPI's time over that of the first contender.
  std::optional<double> ratio;
};

/// A time that the host waits for, as the median for checked calls and for plain NCCL.
struct latency {
  std::string name;
  double checked_seconds = 0;
  double plain_seconds = 0;
};

struct method {
  int rounds = 9;
  bool rewrites_input = false;
};

/// Times one point, the contenders taking turns in each round. Throws if a result is wrong.
point compare(const contenders& all, operation what, std::size_t bytes, const method& how);

double median(std::vector<double> values);

} // namespace bench
