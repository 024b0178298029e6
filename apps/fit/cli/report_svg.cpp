#include "cli/report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fit {

namespace {

// The frame, in pixels of a picture of 800 by 500.
constexpr double left = 80;
constexpr double right = 780;
constexpr double top = 20;
constexpr double bottom = 440;
constexpr int curve_points = 700;

/// Draws positions from 0 to 1 across the frame, and heights from 0 to `ceiling` up it.
struct canvas {
  double ceiling;

  static double x(double position) { return left + position * (right - left); }
  double y(double height) const {
    return bottom - std::clamp(height / ceiling, 0.0, 1.0) * (bottom - top);
  }
};

std::string label(double x, double y, std::string_view anchor, std::string_view content) {
  std::string escaped;
  for (char letter : content)
    escaped += letter == '<' ? "&lt;" : letter == '&' ? "&amp;" : std::string{letter};
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     escaped);
}

std::string path(std::string_view moves, std::string_view style) {
  return fmt::format("<path d=\"{}\" {}/>\n", moves, style);
}

/// Multiples of 1, 2 or 5 times a power of ten between `low` and `high`.
std::vector<double> ticks(double low, double high) {
  double step = std::pow(10, std::floor(std::log10((high - low) / 4)));
  double count = (high - low) / step;
  step *= count > 20 ? 5 : count > 8 ? 2 : 1;
  std::vector<double> found;
  for (int index = 0; index <= 10; ++index)
    if (double value = (std::ceil(low / step) + index) * step; value <= high + step * 1e-9)
      found.push_back(value);
  return found;
}

std::string axes(const report& done, const canvas& area) {
  const value_range& range = done.asked.range;
  std::string text;
  std::string moves = fmt::format("M{} {}H{}V{}H{}Z", left, top, right, bottom, left);
  for (double value : ticks(range.low, range.high)) {
    double x = canvas::x((value - range.low) / range.length());
    moves += fmt::format("M{:.1f} {}v6", x, bottom);
    text += label(x, bottom + 22, "middle", fmt::format("{:.10g}", value));
  }
  for (double value : ticks(0, area.ceiling)) {
    moves += fmt::format("M{} {:.1f}h-6", left, area.y(value));
    text += label(left - 10, area.y(value) + 5, "end", fmt::format("{:.6g}", value));
  }
  return text + path(moves, R"(fill="none" stroke="black")") +
         label((left + right) / 2, bottom + 46, "middle",
               fmt::format("{}, in bins of {:.4g}", done.asked.source.columns.value_column,
                           range.length() * done.data.edge(1)));
}

std::string bars(const histogram& data, const canvas& area) {
  std::string outline = fmt::format("M{} {}", left, bottom);
  std::string errors;
  for (std::size_t bin = 0; bin < data.bins(); ++bin) {
    double height = data.weights[bin];
    double error = std::sqrt(data.squares[bin]);
    outline += fmt::format("V{:.1f}H{:.1f}", area.y(height), canvas::x(data.edge(bin + 1)));
    errors += fmt::format("M{:.1f} {:.1f}V{:.1f}", canvas::x(data.edge(bin) + data.edge(1) / 2),
                          area.y(height - error), area.y(height + error));
  }
  return path(fmt::format("{}V{}Z", outline, bottom), R"(fill="#c9dcf0" stroke="#5b84b1")") +
         path(errors, R"(stroke="#1f3d5c")");
}

std::string curves(const report& done, const canvas& area) {
  std::string total;
  std::string background;
  for (int index = 0; index < curve_points; ++index) {
    model_share height = done.expected(1.0 * index / curve_points, (index + 1.0) / curve_points);
    std::string move =
        fmt::format("{}{:.1f} ", index == 0 ? 'M' : 'L', canvas::x((index + 0.5) / curve_points));
    total += fmt::format("{}{:.1f}", move, area.y(height.total));
    background += fmt::format("{}{:.1f}", move, area.y(height.background));
  }
  return path(background, R"(fill="none" stroke="#c62828" stroke-dasharray="6 4")") +
         path(total, R"(fill="none" stroke="#c62828" stroke-width="2")");
}

/// On the side that the peak is not on.
std::string legend(const report& done) {
  bool on_left = done.found.best[place::mass] > 0.6;
  std::string text;
  double y = top + 4;
  for (const parameter& each : done.parameters())
    text += label(on_left ? left + 14 : right - 14, y += 22, on_left ? "start" : "end",
                  fmt::format("{} {}", each.name, with_uncertainty(each, "±")));
  return text;
}

} // namespace

std::string as_svg(const report& done) {
  canvas area{1.15 * done.tallest()};
  return R"(<svg xmlns="http://www.w3.org/2000/svg" width="800" height="500" viewBox="0 0 800 500")"
         R"( font-family="sans-serif" font-size="14">)"
         "\n" +
         path("M0 0H800V500H0Z", R"(fill="white")") + bars(done.data, area) + curves(done, area) +
         axes(done, area) + legend(done) + "</svg>\n";
}

} // namespace fit
