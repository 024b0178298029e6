#include "engine/first_guess.hpp"

#include <algorithm>

namespace fit {

namespace {

/// The exponential with this mean, by bisection.
exponential with_mean(double mean) {
  double low = lower_limits[place::slope];
  double high = upper_limits[place::slope];
  for (int halving = 0; halving < 40; ++halving) {
    double middle = (low + high) / 2;
    (exponential{middle}.mean() > mean ? low : high) = middle;
  }
  return {low};
}

/// The binomial log-likelihood ratio of a share `seen` against a smaller share `expected`.
double surprise(double seen, double expected) {
  constexpr double least = 1e-12;
  seen = std::clamp(seen, least, 1 - least);
  expected = std::clamp(expected, least, 1 - least);
  if (seen <= expected)
    return 0;
  return seen * std::log(seen / expected) + (1 - seen) * std::log((1 - seen) / (1 - expected));
}

} // namespace

parameter_vector first_guess(const histogram& data, signal_shape shape) {
  double total = data.total_weight();
  std::vector<double> below(data.bins() + 1);
  double mean = 0;
  for (std::size_t bin = 0; bin < data.bins(); ++bin) {
    below[bin + 1] = below[bin] + data.weights[bin] / total;
    mean += data.weights[bin] / total * (data.edge(bin) + data.edge(bin + 1)) / 2;
  }
  exponential background = with_mean(mean);

  // The window that stands out most is about this many widths wide.
  double widths = shape == signal_shape::gaussian ? 3.5 : 2;
  parameter_vector guess{0.5, std::log(0.1), 0.5, background.slope};
  double best = 0;
  for (std::size_t length = 1; length <= data.bins() / 2; length *= 2) {
    for (std::size_t first = 0; first + length <= data.bins(); first += (length + 7) / 8) {
      double from = data.edge(first);
      double to = data.edge(first + length);
      double seen = below[first + length] - below[first];
      double expected = background.share_below(to) - background.share_below(from);
      if (double found = surprise(seen, expected); found > best) {
        best = found;
        guess = {(from + to) / 2, std::log((to - from) / widths),
                 std::clamp((seen - expected) / (1 - expected), 1e-4, 0.9), background.slope};
      }
    }
  }
  return guess;
}

} // namespace fit
