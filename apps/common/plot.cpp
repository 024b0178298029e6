#include "common/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace app {

namespace {

double fraction_along(const plot_axis& axis, double value) {
  return std::clamp((value - axis.low) / (axis.high - axis.low), 0.0, 1.0);
}

/// Multiples of 1, 2 or 5 times a power of ten.
std::vector<double> ticks(const plot_axis& axis) {
  double step = std::pow(10, std::floor(std::log10((axis.high - axis.low) / 4)));
  double count = (axis.high - axis.low) / step;
  step = std::max(axis.finest_step, step * (count > 20 ? 5 : count > 8 ? 2 : 1));
  std::vector<double> found;
  for (int index = 0; index <= 10; ++index)
    if (double value = (std::ceil(axis.low / step) + index) * step;
        value <= axis.high + step * 1e-9)
      found.push_back(value);
  return found;
}

} // namespace

double plot::x(double value) const {
  return std::lerp(left, right, fraction_along(across, value));
}

double plot::y(double value) const {
  return std::lerp(bottom, top, fraction_along(up, value));
}

std::string plot::axes(std::string_view across_title, std::string_view up_title) const {
  std::string text;
  std::string moves = fmt::format("M{} {}H{}V{}H{}Z", left, top, right, bottom, left);
  for (double value : ticks(across)) {
    moves += fmt::format("M{:.1f} {}v6", x(value), bottom);
    text += svg_label(x(value), bottom + 22, "middle", fmt::format("{:.10g}", value));
  }
  for (double value : ticks(up)) {
    moves += fmt::format("M{} {:.1f}h-6", left, y(value));
    text += svg_label(left - 10, y(value) + 5, "end", fmt::format("{:.6g}", value));
  }
  if (!up_title.empty())
    text += fmt::format("<g transform=\"rotate(-90)\">{}</g>\n",
                        svg_label(-(top + bottom) / 2, 16, "middle", up_title));
  return text + svg_path(moves, R"(fill="none" stroke="black")") +
         svg_label((left + right) / 2, bottom + 46, "middle", across_title);
}

std::string svg_label(double x, double y, std::string_view anchor, std::string_view content) {
  std::string escaped;
  for (char letter : content)
    escaped += letter == '<'   ? "&lt;"
               : letter == '>' ? "&gt;"
               : letter == '&' ? "&amp;"
                               : std::string{letter};
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     escaped);
}

std::string svg_path(std::string_view moves, std::string_view style) {
  return fmt::format("<path d=\"{}\" {}/>\n", moves, style);
}

std::string svg_picture(std::string_view elements, int width) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="500" viewBox="0 0 {0} 500")"
      R"( font-family="sans-serif" font-size="14">)"
      "\n{1}{2}</svg>\n",
      width, svg_path(fmt::format("M0 0H{}V500H0Z", width), R"(fill="white")"), elements);
}

} // namespace app
