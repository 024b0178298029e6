#include "engine/histogram.hpp"

#include <algorithm>
#include <numeric>

namespace fit {

double histogram::total_weight() const {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

double histogram::total_squares() const {
  return std::accumulate(squares.begin(), squares.end(), 0.0);
}

histogram fill_histogram(const actors::communicator& world, event_store& events, std::size_t bins) {
  histogram filled{std::vector<double>(bins), std::vector<double>(bins)};
  events.for_each([&](double position, double weight) {
    auto bin = std::min(static_cast<std::size_t>(position * static_cast<double>(bins)), bins - 1);
    filled.weights[bin] += weight;
    filled.squares[bin] += weight * weight;
  });
  world.all_reduce(filled.weights, actors::sum, "histogram");
  world.all_reduce(filled.squares, actors::sum, "histogram of squares");
  return filled;
}

} // namespace fit
