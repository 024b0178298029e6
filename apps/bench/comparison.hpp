#pragma once

#include "contender.hpp"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// One sample's time for a call, and a cache line's round trip before and after it.
struct timing {
  double seconds = 0;
  std::array<double, 2> round_trips{};
};

/// How we compare with one peer in the rounds where both had the cores at one distance.
struct paired_ratio {
  /// The peer's median over ours.
  double ratio = 0;
  /// The quartiles of the rounds' own ratios.
  double low = 0;
  double high = 0;
  std::size_t pairs = 0;
};

/// One row of the table.
struct point {
  operation what = operation::barrier;
  std::size_t bytes = 0;
  /// The median time of a call, for each contender.
  std::vector<double> seconds;
  /// The fastest MPI's time over that of the first contender.
  std::optional<double> ratio;
  /// Against the MPI that is the fastest at each distance.
  std::optional<paired_ratio> near = {};
  std::optional<paired_ratio> far = {};
  /// What the machine allows at best.
  double limit_seconds = 0;
  /// By contender and round.
  std::vector<std::vector<timing>> samples = {};
};

/// A time that the host waits for, as the median for checked calls and for plain NCCL.
struct latency {
  std::string name;
  double checked_seconds = 0;
  double plain_seconds = 0;
};

struct method {
  int rounds = 9;
  bool touches_data = true;
  double far_nanoseconds = 200;
};

/// Times one point, the contenders taking turns in each round. Throws if a result is wrong.
point compare(const contenders& all, int ranks, operation what, std::size_t bytes,
              const method& how);

double median(std::vector<double> values);

} // namespace bench
