#pragma once

#include "common/job_settings.hpp"
#include "engine/model.hpp"
#include "input/share_reader.hpp"

#include <string>

namespace fit {

/// The fitted range, with both its ends.
struct value_range {
  double low = 0;
  double high = 1;

  double length() const { return high - low; }
  double value_at(double position) const { return low + position * length(); }
};

/// What the command line asks for.
struct settings {
  event_source source;
  value_range range;
  signal_shape shape = signal_shape::breit_wigner;
  std::size_t bins = 60;
  /// Empty for no picture.
  std::string plot_path;
  app::job_settings job;
};

} // namespace fit
