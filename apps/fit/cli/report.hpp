#pragma once

#include "cli/settings.hpp"
#include "engine/estimate.hpp"
#include "engine/histogram.hpp"

#include <optional>
#include <string>

namespace fit {

/// A fitted parameter in the data's units.
struct parameter {
  std::string_view name;
  double value = 0;
  /// Unset if the parameter is not free.
  std::optional<double> uncertainty;
};

/// Where the ranks keep their events. Each figure is the largest over the ranks.
struct memory_decision {
  std::uint64_t share = 0;
  std::uint64_t limit = 0;
  std::uint64_t peak = 0;
  /// 0 if no rank streams.
  std::uint64_t chunks = 0;
};

/// Everything that is printed about a finished job.
struct report {
  settings asked;
  estimate found;
  histogram data;
  std::int64_t events = 0;
  std::int64_t outside = 0;
  int ranks = 0;
  partition_kind partition = partition_kind::rows;
  actors::element_kind precision = actors::element_kind::f64;
  memory_decision memory;
  double seconds = 0;

  std::array<parameter, parameter_count> parameters() const;

  /// The negative log-likelihood of densities in the data's units.
  double nll() const;

  /// What the fit expects in a bin, at its mean density between two positions.
  model_share expected(double from, double to) const;

  /// The height of the highest bin, or of the fit over it.
  double tallest() const;

  std::string_view signal_name() const;
  std::string_view precision_name() const;
};

/// A table for people, and the fit over a histogram in letters.
std::string as_text(const report& done);

/// One line of JSON.
std::string as_json(const report& done);

/// The fit over a histogram, as a picture.
std::string as_svg(const report& done);

/// Such as "90.771 +- 0.028".
std::string with_uncertainty(const parameter& fitted, std::string_view sign);

} // namespace fit
