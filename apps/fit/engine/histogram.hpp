#pragma once

#include "engine/event_store.hpp"

#include <actors/communicator.hpp>

#include <vector>

namespace fit {

/// All ranks' events in equal bins from 0 to 1.
struct histogram {
  /// For each bin, the sum of the weights and the sum of their squares.
  std::vector<double> weights;
  std::vector<double> squares;

  std::size_t bins() const { return weights.size(); }
  double total_weight() const;
  double total_squares() const;

  /// The position at which `bin` starts.
  double edge(std::size_t bin) const {
    return static_cast<double>(bin) / static_cast<double>(bins());
  }
};

/// A collective.
histogram fill_histogram(const actors::communicator& world, event_store& events, std::size_t bins);

} // namespace fit
