#include "engine/model.hpp"

#include <algorithm>
#include <numbers>

namespace fit {

peak::peak(signal_shape kind, const parameter_vector& at)
    : shape{kind}, mass{at[place::mass]},
      scale{std::exp(at[place::width]) / (kind == signal_shape::gaussian ? 1 : 2)} {
  double area = integral_to(1) - integral_to(0);
  double low = -mass / scale;
  double high = (1 - mass) / scale;
  double at_low = std::exp(peak_value{shape, low}.log);
  double at_high = std::exp(peak_value{shape, high}.log);
  log_area = std::log(area * scale);
  log_area_by_mass = (at_low - at_high) / (area * scale);
  log_area_by_width = 1 + (low * at_low - high * at_high) / area;
}

double peak::share_below(double position) const {
  return (integral_to(position) - integral_to(0)) / (integral_to(1) - integral_to(0));
}

double peak::integral_to(double position) const {
  double z = (position - mass) / scale;
  if (shape == signal_shape::gaussian)
    return std::sqrt(std::numbers::pi / 2) * std::erf(z / std::numbers::sqrt2);
  return std::atan(z);
}

// A rising exponential is the mirror image of a falling one, whose integral cannot overflow.

double exponential::log_area() const {
  double fall = std::abs(slope);
  return fall == 0 ? 0 : std::log(-std::expm1(-fall) / fall) + std::max(-slope, 0.0);
}

double exponential::mean() const {
  // Near 0 the two terms of the closed form cancel.
  if (std::abs(slope) < 1e-3)
    return 0.5 - slope / 12;
  return 1 / slope - 1 / std::expm1(slope);
}

double exponential::share_below(double position) const {
  if (slope < 0)
    return 1 - exponential{-slope}.share_below(1 - position);
  return slope == 0 ? position : std::expm1(-slope * position) / std::expm1(-slope);
}

model_share share_between(signal_shape shape, const parameter_vector& at, double from, double to) {
  peak signal{shape, at};
  exponential rest{at[place::slope]};
  double fraction = at[place::fraction];
  double background = (1 - fraction) * (rest.share_below(to) - rest.share_below(from));
  return {background + fraction * (signal.share_below(to) - signal.share_below(from)), background};
}

} // namespace fit
