#include "cli/report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fit {

std::array<parameter, parameter_count> report::parameters() const {
  double length = asked.range.length();
  double width = std::exp(found.best[place::width]) * length;
  // `unit` is the derivative of the value by the engine's parameter.
  auto error = [&](std::size_t index, double unit) -> std::optional<double> {
    if (!found.free[index])
      return std::nullopt;
    return unit * std::sqrt(found.covariance[index][index]);
  };
  return {{
      {"mass", asked.range.value_at(found.best[place::mass]), error(place::mass, length)},
      {"width", width, error(place::width, width)},
      {"fraction", found.best[place::fraction], error(place::fraction, 1)},
      {"slope", found.best[place::slope] / length, error(place::slope, 1 / length)},
  }};
}

double report::nll() const {
  return found.nll + data.total_weight() * std::log(asked.range.length());
}

model_share report::expected(double from, double to) const {
  model_share share = share_between(asked.shape, found.best, from, to);
  double scale = data.total_weight() * data.edge(1) / (to - from);
  return {share.total * scale, share.background * scale};
}

double report::tallest() const {
  double height = 0;
  for (std::size_t bin = 0; bin < data.bins(); ++bin)
    height =
        std::max({height, data.weights[bin], expected(data.edge(bin), data.edge(bin + 1)).total});
  return height;
}

std::string_view report::signal_name() const {
  return asked.shape == signal_shape::gaussian ? "gaussian" : "breit-wigner";
}

std::string_view report::precision_name() const {
  return precision == actors::element_kind::f32 ? "f32" : "f64";
}

std::string with_uncertainty(const parameter& fitted, std::string_view sign) {
  if (!fitted.uncertainty || !std::isnormal(*fitted.uncertainty))
    return fmt::format("{:.6g} (at a limit, or not determined)", fitted.value);
  int decimals = 1 - static_cast<int>(std::floor(std::log10(*fitted.uncertainty)));
  if (decimals < -6 || decimals > 9)
    return fmt::format("{:.7g} {} {:.2g}", fitted.value, sign, *fitted.uncertainty);
  return fmt::format("{0:.{3}f} {1} {2:.{3}f}", fitted.value, sign, *fitted.uncertainty,
                     std::max(decimals, 0));
}

} // namespace fit
