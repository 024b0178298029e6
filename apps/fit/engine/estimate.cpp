#include "engine/estimate.hpp"

#include "common/program.hpp"
#include "engine/first_guess.hpp"
#include "engine/minimiser.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fit {

namespace {

constexpr std::size_t search_bins = 4096;
constexpr int most_attempts = 4;
constexpr int most_newton_steps = 8;
constexpr double limit_margin = 1e-9;

/// A parameter is held if it is at a limit and is pushed against it, or if its part has vanished.
parameter_set free_parameters(const parameter_vector& at, const parameter_vector& gradient) {
  parameter_set free;
  for (std::size_t index = 0; index < parameter_count; ++index)
    free[index] = gradient[index] > 0 ? at[index] > lower_limits[index] + limit_margin
                                      : at[index] < upper_limits[index] - limit_margin;
  if (!free[place::fraction] && at[place::fraction] > 0.5)
    free.reset(place::slope);
  else if (!free[place::fraction])
    free.reset(place::mass).reset(place::width);
  return free;
}

/// Takes Newton steps from the minimiser's point until one is under a thousandth of a standard
/// error. That proves a minimum, and takes out the noise of f32 and of the order of the sums.
std::optional<estimate> settle(likelihood& objective, parameter_vector at, const histogram& data) {
  // The curvature grows with the weights, and the gradient's variance with their squares.
  double variance_scale = data.total_squares() / data.total_weight();
  // Among very many events, the noise of f32 alone leaves the minimiser many standard errors off.
  double farthest = std::max(3.0, std::sqrt(1e-5 * data.total_weight() / variance_scale));
  for (int step = 0; step < most_newton_steps; ++step) {
    parameter_vector gradient = objective.evaluate(at).gradient;
    parameter_set free = free_parameters(at, gradient);
    std::optional<matrix> inverse = inverse_curvature(objective, at, free);
    if (!inverse)
      break;
    parameter_vector move = times(*inverse, gradient);
    double distance = std::sqrt(std::abs(dot(move, gradient)) / variance_scale);
    if (!(distance < farthest))
      break;
    for (std::size_t index = 0; index < parameter_count; ++index)
      at[index] = std::clamp(at[index] - move[index], lower_limits[index], upper_limits[index]);
    if (distance < 1e-3)
      return estimate{at, objective.evaluate(at).value, free, *inverse};
  }
  return std::nullopt;
}

/// The minimum below `at`. The likelihood grows without bound as a peak shrinks onto one value, so
/// that is not one.
std::optional<estimate> descend(likelihood& objective, parameter_vector at, const histogram& data) {
  std::optional<estimate> found;
  for (int attempt = 0; attempt < most_attempts && !found; ++attempt) {
    at = minimise(objective, at, data.total_weight());
    found = settle(objective, at, data);
  }
  if (found && found->best[place::width] <= lower_limits[place::width] + limit_margin)
    found.reset();
  return found;
}

/// The covariance of a weighted fit: the gradient's spread between two inverse curvatures.
matrix sandwich(const matrix& inverse, const matrix& spread) {
  matrix covariance{};
  for (std::size_t row = 0; row < parameter_count; ++row)
    covariance[row] = times(inverse, times(spread, inverse[row]));
  return covariance;
}

} // namespace

estimate find_estimate(const actors::communicator& world, event_store& events, signal_shape shape) {
  histogram fine = fill_histogram(world, events, search_bins);
  double weight = fine.total_weight();
  if (weight <= 0)
    throw app::job_error{
        fmt::format("the weights in the range add up to {}, which is not positive", weight)};
  likelihood objective{world, events, shape};
  // Another host's mathematical functions may differ in the last bit.
  auto guesses = world.broadcast_value(first_guesses(fine, shape), 0, "first guesses");
  // As among the guesses, a narrow peak pays for the many places where chance could have put it.
  auto cost = [&](const estimate& each) {
    return each.nll * weight / fine.total_squares() - each.best[place::width];
  };
  std::optional<estimate> lowest;
  for (const parameter_vector& guess : guesses)
    if (auto found = descend(objective, guess, fine);
        found && (!lowest || cost(*found) < cost(*lowest)))
      lowest = found;
  if (!lowest)
    throw app::job_error{"the fit found no minimum that determines the parameters; the range may "
                         "hold too few events or no peak, or be far wider than the peak"};
  if (events.is_weighted())
    lowest->covariance = sandwich(lowest->covariance, objective.gradient_spread(lowest->best));
  lowest->evaluations = objective.passes();
  return *lowest;
}

} // namespace fit
