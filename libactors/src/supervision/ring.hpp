#pragma once

#include "protocol/placement.hpp"

#include <cstdint>

namespace actors::detail {

/// Which processes of a job have a control connection. They stand in a ring, host after host, and
/// each is connected to those 1, 2, 4, ... places away on either side. So any two are a few steps
/// apart, and only very many losses can separate them. A small job is fully connected.
class ring {
public:
  static constexpr int most_fully_connected = 9;

  enum class wiring : std::uint8_t { sparse, full };

  explicit ring(const placement& where, wiring links = wiring::sparse);

  /// Process 0 has place 0.
  int place_of(int process) const { return places_[process]; }

  /// In ascending order.
  std::vector<int> neighbours_of(int process) const;

private:
  /// By place, and by process.
  std::vector<int> processes_;
  std::vector<int> places_;
  bool is_full_;
};

} // namespace actors::detail
