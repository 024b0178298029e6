#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

// The engine works on positions from 0 to 1 across the fitted range, which keeps f32 precise and
// makes the minimiser's steps independent of the data's units.

namespace fit {

enum class signal_shape : std::uint8_t { breit_wigner, gaussian };

/// The places of the parameters in a `parameter_vector`.
namespace place {
inline constexpr std::size_t mass = 0;
inline constexpr std::size_t width = 1;
inline constexpr std::size_t fraction = 2;
inline constexpr std::size_t slope = 3;
} // namespace place

inline constexpr std::size_t parameter_count = 4;

/// Values of the parameters, or a gradient. The width is held as its logarithm.
using parameter_vector = std::array<double, parameter_count>;
using matrix = std::array<parameter_vector, parameter_count>;

/// The fraction stays off 0 and 1, so that every event has a likelihood and a finite gradient.
inline const parameter_vector lower_limits{0, std::log(1e-6), 1e-9, -1000};
inline const parameter_vector upper_limits{1, std::numbers::ln10, 1 - 1e-9, 1000};

/// The logarithm of a peak of height 1, at `z` scales from its centre, and how fast it falls there.
template <class Real>
struct peak_value {
  peak_value(signal_shape shape, Real z) {
    if (shape == signal_shape::gaussian) {
      log = -z * z / 2;
      fall = z;
    } else {
      log = -std::log(1 + z * z);
      fall = 2 * z / (1 + z * z);
    }
  }

  Real log;
  Real fall;
};

/// The signal, normalised from 0 to 1.
class peak {
public:
  peak(signal_shape kind, const parameter_vector& at);

  /// The share of the signal that lies below `position`.
  double share_below(double position) const;

  signal_shape shape;
  double mass;
  /// The Gaussian's sigma, or the Breit-Wigner's half width.
  double scale;
  /// The logarithm of what normalises it, and that logarithm's derivatives by the parameters.
  double log_area;
  double log_area_by_mass;
  double log_area_by_width;

private:
  double integral_to(double position) const;
};

/// The background, normalised from 0 to 1.
struct exponential {
  double slope;

  double log_area() const;
  double mean() const;
  double share_below(double position) const;
};

/// The share of the whole model, and of its background alone, between two positions.
struct model_share {
  double total;
  double background;
};

model_share share_between(signal_shape shape, const parameter_vector& at, double from, double to);

} // namespace fit
