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

/// A parameter is held if it is at a limit and is pushed against it, or if its part has vanished.
parameter_set free_parameters(const parameter_vector& at, const parameter_vector& gradient) {
  constexpr double margin = 1e-9;
  parameter_set free;
  for (std::size_t index = 0; index < parameter_count; ++index)
    free[index] = gradient[index] > 0 ? at[index] > lower_limits[index] + margin
                                      : at[index] < upper_limits[index] - margin;
  if (!free[place::fraction] && at[place::fraction] > 0.5)
    free.reset(place::slope);
  else if (!free[place::fraction])
    free.reset(place::mass).reset(place::width);
  return free;
}

/// Takes Newton steps from the minimiser's point until one is under a thousandth of a standard
/// error. That proves a minimum, and takes out the noise of f32 and of the order of the sums.
/// `variance_scale` turns the inverse curvature into roughly the covariance.
std::optional<estimate> settle(likelihood& objective, parameter_vector at, double variance_scale) {
  for (int step = 0; step < most_newton_steps; ++step) {
    parameter_vector gradient = objective.evaluate(at).gradient;
    parameter_set free = free_parameters(at, gradient);
    std::optional<matrix> inverse = inverse_curvature(objective, at, free);
    if (!inverse)
      break;
    parameter_vector move = times(*inverse, gradient);
    double distance = std::sqrt(std::abs(dot(move, gradient)) / variance_scale);
    if (!(distance < 3))
      break;
    for (std::size_t index = 0; index < parameter_count; ++index)
      at[index] = std::clamp(at[index] - move[index], lower_limits[index], upper_limits[index]);
    if (distance < 1e-3)
      return estimate{at, objective.evaluate(at).value, free, *inverse};
  }
  return std::nullopt;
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
  parameter_vector at = world.broadcast_value(first_guess(fine, shape), 0, "first guess");
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    at = minimise(objective, at, weight);
    std::optional<estimate> found = settle(objective, at, fine.total_squares() / weight);
    if (!found)
      continue;
    if (events.is_weighted())
      found->covariance = sandwich(found->covariance, objective.gradient_spread(found->best));
    found->evaluations = objective.passes();
    return *found;
  }
  throw app::job_error{"the fit found no minimum that determines the parameters; the range may "
                       "hold too few events, or no peak"};
}

} // namespace fit
