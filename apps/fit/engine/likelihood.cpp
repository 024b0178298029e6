#include "engine/likelihood.hpp"

#include <algorithm>

namespace fit {

namespace {

/// The model at one point, ready to be applied to events in the arithmetic of `Real`.
template <class Real>
class event_terms {
public:
  event_terms(signal_shape shape, const parameter_vector& at)
      : event_terms{peak{shape, at}, exponential{at[place::slope]}, at[place::fraction]} {}

  /// One event's part. Both densities are divided by the larger, so that they cannot both
  /// underflow.
  evaluation at(Real position) const {
    Real z = (position - mass_) * per_scale_;
    peak_value<Real> top{shape_, z};
    Real log_signal = top.log - signal_log_area_;
    Real log_background = -slope_ * position - background_log_area_;
    Real lesser = std::exp(-std::abs(log_signal - log_background));
    Real signal = log_signal > log_background ? 1 : lesser;
    Real background = log_signal > log_background ? lesser : 1;
    Real density = fraction_ * signal + rest_ * background;
    signal /= density;
    background /= density;
    return {-std::log(density) - std::max(log_signal, log_background),
            {fraction_ * signal * (by_mass_ - top.fall * per_scale_),
             fraction_ * signal * (by_width_ - top.fall * z), background - signal,
             rest_ * background * (position - mean_)}};
  }

private:
  event_terms(const peak& signal, const exponential& background, double fraction)
      : shape_{signal.shape}, mass_{real(signal.mass)}, per_scale_{real(1 / signal.scale)},
        signal_log_area_{real(signal.log_area)}, by_mass_{real(signal.log_area_by_mass)},
        by_width_{real(signal.log_area_by_width)}, slope_{real(background.slope)},
        background_log_area_{real(background.log_area())}, mean_{real(background.mean())},
        fraction_{real(fraction)}, rest_{real(1 - fraction)} {}

  static Real real(double value) { return static_cast<Real>(value); }

  signal_shape shape_;
  Real mass_, per_scale_, signal_log_area_, by_mass_, by_width_;
  Real slope_, background_log_area_, mean_;
  Real fraction_, rest_;
};

/// The gradient, and then the value.
using packed_sums = std::array<double, parameter_count + 1>;

template <class Real>
packed_sums sum_over(event_store& events, const event_terms<Real>& terms) {
  packed_sums sums{};
  events.for_each([&](double position, double weight) {
    evaluation one = terms.at(static_cast<Real>(position));
    for (std::size_t index = 0; index < parameter_count; ++index)
      sums[index] += weight * one.gradient[index];
    sums.back() += weight * one.value;
  });
  return sums;
}

} // namespace

evaluation likelihood::evaluate(const parameter_vector& at, actors::element_kind precision) {
  packed_sums sums = precision == actors::element_kind::f32
                         ? sum_over(events_, event_terms<float>{shape_, at})
                         : sum_over(events_, event_terms<double>{shape_, at});
  world_.all_reduce(sums, actors::sum, "value and gradient");
  ++passes_;
  evaluation total{sums.back()};
  std::copy_n(sums.begin(), parameter_count, total.gradient.begin());
  return total;
}

matrix likelihood::gradient_spread(const parameter_vector& at) {
  event_terms<double> terms{shape_, at};
  std::array<double, parameter_count * parameter_count> sums{};
  events_.for_each([&](double position, double weight) {
    parameter_vector gradient = terms.at(position).gradient;
    for (std::size_t index = 0; index < sums.size(); ++index)
      sums[index] +=
          weight * weight * gradient[index / parameter_count] * gradient[index % parameter_count];
  });
  world_.all_reduce(sums, actors::sum, "spread of the gradient");
  ++passes_;
  matrix spread{};
  for (std::size_t index = 0; index < sums.size(); ++index)
    spread[index / parameter_count][index % parameter_count] = sums[index];
  return spread;
}

} // namespace fit
