#include "cli/report.hpp"

#include "common/plot.hpp"

#include <fmt/core.h>

#include <cmath>

namespace fit {

namespace {

using app::plot;
using app::svg_label;
using app::svg_path;

constexpr int curve_points = 700;

/// The pixel of a position from 0 to 1 across the range.
double across(double position) {
  return std::lerp(plot::left, plot::right, position);
}

std::string bars(const histogram& data, const plot& area) {
  std::string outline = fmt::format("M{} {}", plot::left, plot::bottom);
  std::string errors;
  for (std::size_t bin = 0; bin < data.bins(); ++bin) {
    double height = data.weights[bin];
    double error = std::sqrt(data.squares[bin]);
    outline += fmt::format("V{:.1f}H{:.1f}", area.y(height), across(data.edge(bin + 1)));
    errors += fmt::format("M{:.1f} {:.1f}V{:.1f}", across(data.edge(bin) + data.edge(1) / 2),
                          area.y(height - error), area.y(height + error));
  }
  return svg_path(fmt::format("{}V{}Z", outline, plot::bottom),
                  R"(fill="#c9dcf0" stroke="#5b84b1")") +
         svg_path(errors, R"(stroke="#1f3d5c")");
}

std::string curves(const report& done, const plot& area) {
  std::string total;
  std::string background;
  for (int index = 0; index < curve_points; ++index) {
    model_share height = done.expected(1.0 * index / curve_points, (index + 1.0) / curve_points);
    std::string move =
        fmt::format("{}{:.1f} ", index == 0 ? 'M' : 'L', across((index + 0.5) / curve_points));
    total += fmt::format("{}{:.1f}", move, area.y(height.total));
    background += fmt::format("{}{:.1f}", move, area.y(height.background));
  }
  return svg_path(background, R"(fill="none" stroke="#c62828" stroke-dasharray="6 4")") +
         svg_path(total, R"(fill="none" stroke="#c62828" stroke-width="2")");
}

/// On the side that the peak is not on.
std::string legend(const report& done) {
  bool on_left = done.found.best[place::mass] > 0.6;
  std::string text;
  double y = plot::top + 4;
  for (const parameter& each : done.parameters())
    text +=
        svg_label(on_left ? plot::left + 14 : plot::right - 14, y += 22, on_left ? "start" : "end",
                  fmt::format("{} {}", each.name, with_uncertainty(each, "±")));
  return text;
}

} // namespace

std::string as_svg(const report& done) {
  const value_range& range = done.asked.range;
  plot area{.across = {range.low, range.high}, .up = {0, 1.15 * done.tallest()}};
  std::string title = fmt::format("{}, in bins of {:.4g}", done.asked.source.columns.value_column,
                                  range.length() * done.data.edge(1));
  return app::svg_picture(bars(done.data, area) + curves(done, area) + area.axes(title) +
                          legend(done));
}

} // namespace fit
