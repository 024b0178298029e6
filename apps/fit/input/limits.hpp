#pragma once

#include <cstddef>

/// What the CSV reader refuses to go beyond. docs/fit.md lists the same figures.
namespace fit::limits {

/// A row, and also the lines down to the header together.
inline constexpr std::size_t row_bytes = std::size_t{256} << 10;

/// Lines above the header, other than blank ones.
inline constexpr int title_lines = 100;

/// A number's text.
inline constexpr std::size_t number_bytes = 400;

/// Weights up to this size fit in an f32, and sums of their squares in an f64.
inline constexpr double weight = 1e30;

} // namespace fit::limits
