#pragma once

#include "engine/lanes.hpp"
#include "engine/step_rule.hpp"
#include "engine/truncation.hpp"

#include <cstdint>

namespace pauli {

/// Says which of two terms pass a `term_filter`.
struct filter_test {
  term_filter filter;

  template <class Bits>
  lane_mask keeps(const Bits& first, const Bits& second, two_doubles coefficients) const {
    return mask_of(filter.keeps(first, coefficients[0]), filter.keeps(second, coefficients[1]));
  }
};

/// The same, but faster, for a filter without a limit on the weight.
struct cutoff_test {
  double cutoff = 0;

  template <class Bits>
  lane_mask keeps(const Bits& /*first*/, const Bits& /*second*/, two_doubles coefficients) const {
    return is_above(magnitudes(coefficients), cutoff);
  }
};

/// Counts what a loop over terms drops and adds, in registers.
class survival_tally {
public:
  void lose(two_doubles lost_magnitudes) {
    squares_ += lost_magnitudes * lost_magnitudes;
    magnitudes_ += lost_magnitudes;
  }

  /// Notes that two coefficients change, and returns the new ones, with zero for a dropped term.
  two_doubles change(two_doubles before, two_doubles after, lane_mask kept) {
    lose(only(~kept, magnitudes(after)));
    growth_ += one_if(kept) - one_if(is_above(magnitudes(before), 0));
    return only(kept, after);
  }

  void grow(two_doubles terms) { growth_ += terms; }

  survival_tally& operator+=(const survival_tally& other) {
    squares_ += other.squares_;
    magnitudes_ += other.magnitudes_;
    growth_ += other.growth_;
    return *this;
  }

  /// The terms that have come, less those that have gone.
  std::int64_t growth() const { return static_cast<std::int64_t>(growth_[0] + growth_[1]); }

  losses dropped() const { return {squares_[0] + squares_[1], magnitudes_[0] + magnitudes_[1]}; }

private:
  two_doubles squares_{};
  two_doubles magnitudes_{};
  two_doubles growth_{};
};

} // namespace pauli
