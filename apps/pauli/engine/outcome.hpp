#pragma once

#include "engine/truncation.hpp"

#include <cstdint>
#include <vector>

namespace pauli {

/// What a propagation found, over all ranks.
struct outcome {
  double expectation = 0;
  /// If the experiment asks for it: the expectation after one repeat, after two, and so on.
  std::vector<double> series;
  std::int64_t terms = 0;
  /// The most terms left after any gate.
  std::int64_t peak_terms = 0;
  /// The sum over the gates of the terms left after each: a measure of the problem's size.
  std::int64_t term_gates = 0;
  losses dropped;
  /// The gates before which terms moved between ranks.
  std::int64_t remote_gates = 0;
  std::int64_t bytes_moved = 0;
  /// The work of the busiest rank of each stage over the mean; 1 is perfect.
  double imbalance = 1;
};

} // namespace pauli
