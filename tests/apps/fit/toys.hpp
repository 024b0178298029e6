#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

/// Simulated events and their likelihood, worked out independently of the engine.
namespace toys {

enum class shape : std::uint8_t { breit_wigner, gaussian };

/// Mass, width, fraction and slope.
using parameters = std::array<double, 4>;

inline constexpr std::array<const char*, 4> names{"mass", "width", "fraction", "slope"};

/// A model on the range from 60 to 120.
struct model {
  shape signal;
  parameters values;

  std::vector<double> draw(int count, unsigned seed) const;

  /// Normalises each part by Simpson's rule.
  double nll(const std::vector<double>& events) const;
};

/// The column M, and the column w if there are weights.
std::string as_csv(const std::vector<double>& events, const std::vector<double>& weights = {});

} // namespace toys
