#include "engine/first_guess.hpp"

#include <algorithm>

namespace fit {

namespace {

constexpr std::size_t most_guesses = 3;

/// A rival's surprise is at least this share of that of the guess before it.
constexpr double rival_share = 0.1;

struct window {
  double from;
  double to;
  double surprise;
  /// The share of all events that is in it and is not background.
  double excess;
};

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

exponential through(const histogram& data) {
  double moment = 0;
  for (std::size_t bin = 0; bin < data.bins(); ++bin)
    moment += data.weights[bin] * (data.edge(bin) + data.edge(bin + 1)) / 2;
  return with_mean(moment / data.total_weight());
}

/// Overlapping windows of 1, 2, 4, ... bins.
std::vector<window> windows_of(const histogram& data, const exponential& background) {
  double total = data.total_weight();
  std::vector<double> below(data.bins() + 1);
  for (std::size_t bin = 0; bin < data.bins(); ++bin)
    below[bin + 1] = below[bin] + data.weights[bin] / total;
  std::vector<window> all;
  for (std::size_t length = 1; length <= data.bins() / 2; length *= 2) {
    for (std::size_t first = 0; first + length <= data.bins(); first += (length + 7) / 8) {
      double from = data.edge(first);
      double to = data.edge(first + length);
      double seen = below[first + length] - below[first];
      double expected = background.share_below(to) - background.share_below(from);
      all.push_back(
          {from, to, surprise(seen, expected), (seen - expected) / std::max(1 - expected, 1e-3)});
    }
  }
  return all;
}

} // namespace

std::vector<parameter_vector> first_guesses(const histogram& data, signal_shape shape) {
  exponential background = through(data);
  std::vector<window> windows = windows_of(data, background);
  // The window that stands out most is about this many widths wide.
  double widths = shape == signal_shape::gaussian ? 3.5 : 2;
  // A narrow window has to stand out more, since chance has more such places to choose from.
  double events = data.total_weight() * data.total_weight() / data.total_squares();
  std::vector<parameter_vector> guesses;
  while (!windows.empty() && guesses.size() < most_guesses) {
    window best = std::ranges::max(windows, {}, [&](const window& each) {
      return events * each.surprise + std::log(each.to - each.from);
    });
    guesses.push_back({(best.from + best.to) / 2, std::log((best.to - best.from) / widths),
                       std::clamp(best.excess, 1e-4, 0.9), background.slope});
    std::erase_if(windows, [&](const window& other) {
      return (other.from < best.to && other.to > best.from) ||
             other.surprise < rival_share * best.surprise;
    });
  }
  return guesses;
}

} // namespace fit
