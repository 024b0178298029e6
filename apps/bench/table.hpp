#pragma once

#include "comparison.hpp"
#include "machine.hpp"

#include <string>
#include <vector>

namespace bench {

/// All points for one number of ranks.
struct table {
  int ranks = 0;
  std::vector<std::string> names;
  std::vector<point> points;
  /// Whose time the ratio divides by ours.
  std::string rival = "the fastest MPI";
  /// Only on GPUs.
  std::vector<latency> latencies = {};
  /// Whether its points have a limit, and ratios for near and far cores.
  bool has_distances = false;
};

// The text is Markdown, and comes a line at a time because a run is long.
std::string machine_text(const machine_figures& machine);
std::string heading_text(const table& results);
std::string row_text(const table& results, const point& row);

/// The geometric mean and the lowest of the ratios, for each operation and for all.
std::string means_text(const table& results);

/// A table of its own, or nothing if there are none.
std::string latencies_text(const table& results);

std::string json_text(const std::optional<machine_figures>& machine, const std::vector<table>& all);

} // namespace bench
