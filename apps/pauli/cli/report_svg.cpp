#include "cli/report.hpp"

#include "common/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace pauli {

namespace {

using app::plot;

constexpr std::size_t legend_lines = 19;
constexpr int most_marked_steps = 60;

/// Colours that the colour-blind can tell apart, and then the same with dashes.
std::string line_style(std::size_t line) {
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                               "#e69f00", "#56b4e9", "#000000"};
  constexpr std::array dashes{"none", "8 4", "2 4"};
  return fmt::format(R"(fill="none" stroke="{}" stroke-dasharray="{}")",
                     colours[line % colours.size()], dashes[line / colours.size() % dashes.size()]);
}

/// All the values, with a margin that keeps a constant series off the frame.
app::plot_axis value_axis(const report& done, const std::vector<std::size_t>& runs) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (std::size_t run : runs) {
    for (double value : done.result(run).series) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  double size = std::max(std::abs(low), std::abs(high));
  if (low > high || size < 1e-300)
    return {-1, 1};
  double margin = std::max(0.05 * (high - low), 1e-3 * size);
  return {low - margin, high + margin};
}

std::string curve(const plot& area, const std::vector<double>& series, const std::string& style) {
  std::string line;
  std::string dots;
  for (std::size_t index = 0; index < series.size(); ++index) {
    std::string point =
        fmt::format("{:.1f} {:.1f}", area.x(static_cast<double>(index + 1)), area.y(series[index]));
    line += (index == 0 ? 'M' : 'L') + point;
    if (series.size() <= most_marked_steps)
      dots += fmt::format("M{}h0.1", point);
  }
  return app::svg_path(line, style + R"( stroke-width="2")") +
         app::svg_path(dots, style + R"( stroke-width="6" stroke-linecap="round")");
}

} // namespace

std::string as_svg(const report& done) {
  constexpr double legend_text = plot::right + 50;
  constexpr double letter_width = 9;
  std::vector<std::size_t> runs = done.finished_runs();
  plot area{.across = {0.5, std::max(done.asked.setup.repeats, 1) + 0.5, 1},
            .up = value_axis(done, runs)};
  std::string elements;
  std::size_t longest = 0;
  for (std::size_t line = 0; line < runs.size(); ++line) {
    elements += curve(area, done.result(runs[line]).series, line_style(line));
    if (line >= legend_lines)
      continue;
    double y = plot::top + 10 + 22 * static_cast<double>(line);
    bool is_cut_off = line + 1 == legend_lines && runs.size() > legend_lines;
    std::string name = is_cut_off ? fmt::format("and {} more", runs.size() - line)
                                  : done.asked.short_name_of(runs[line]);
    if (!is_cut_off)
      elements += app::svg_path(fmt::format("M{} {}h28", plot::right + 14, y),
                                line_style(line) + R"( stroke-width="2")");
    elements += app::svg_label(legend_text, y + 5, "start", name);
    longest = std::max(longest, name.size());
  }
  double width = legend_text + letter_width * static_cast<double>(longest + 2);
  return app::svg_picture(elements + area.axes("step", "expectation"), static_cast<int>(width));
}

} // namespace pauli
