#pragma once

#include <string>
#include <string_view>

namespace app {

/// The values at the two ends of an axis. `high` is above `low`.
struct plot_axis {
  double low = 0;
  double high = 1;
  /// The least distance between two ticks, such as 1 for whole numbers.
  double finest_step = 0;
};

/// A frame with two axes, in pixels of an SVG picture that is 500 high.
struct plot {
  static constexpr double left = 80;
  static constexpr double right = 780;
  static constexpr double top = 20;
  static constexpr double bottom = 440;

  plot_axis across;
  plot_axis up;

  /// The pixel of a value. One that is off the axis is put at its end.
  double x(double value) const;
  double y(double value) const;

  /// The frame, its ticks with their numbers, and the titles of the axes.
  std::string axes(std::string_view across_title, std::string_view up_title = {}) const;
};

/// @param anchor `start`, `middle` or `end`.
std::string svg_label(double x, double y, std::string_view anchor, std::string_view content);

/// @param style Attributes, such as `stroke="black"`.
std::string svg_path(std::string_view moves, std::string_view style);

/// A whole file, with `elements` on white.
std::string svg_picture(std::string_view elements, int width = 800);

} // namespace app
