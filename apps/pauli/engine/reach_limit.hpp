#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace pauli {

/// Steers how many dimensions the reach of a stage may have.
///
/// A longer stage saves exchanges, but strings that differ by a product of its generators must
/// share a bucket. So the limit falls while one bucket holds too much of a rank's fair share, and
/// creeps back up otherwise. It affects speed and balance, never the result.
class reach_limit {
public:
  reach_limit(int qubits, int ranks)
      : ceiling_{static_cast<std::size_t>(qubits)}, limit_{ceiling_}, ranks_{ranks} {}

  /// Notes how a partition with a kernel of `dimension` dimensions has spread the terms.
  void observe(std::size_t dimension, std::int64_t terms, std::int64_t largest_bucket) {
    terms_ = terms;
    if (largest_bucket > std::max(few_terms, terms / (2 * std::int64_t{ranks_})))
      limit_ = std::max<std::size_t>(1, std::min(limit_, dimension * 3 / 4));
    else
      limit_ = std::min(ceiling_, limit_ + 1);
  }

  /// A few terms cannot be spread well, so they are not allowed to multiply for long.
  std::size_t dimensions() const {
    return terms_ < few_terms ? std::min(limit_, cautious_dimensions) : limit_;
  }

private:
  static constexpr std::int64_t few_terms = 4096;
  static constexpr std::size_t cautious_dimensions = 16;

  std::size_t ceiling_;
  std::size_t limit_;
  int ranks_;
  std::int64_t terms_ = 0;
};

} // namespace pauli
