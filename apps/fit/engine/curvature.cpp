#include "engine/curvature.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fit {

namespace {

/// Central differences of the exact gradient.
matrix second_derivatives(likelihood& objective, const parameter_vector& at, parameter_set free) {
  double fraction = at[place::fraction];
  parameter_vector scales{std::exp(at[place::width]), 1,
                          std::max(std::min(fraction, 1 - fraction), 1e-5),
                          1 + std::abs(at[place::slope])};
  matrix second{};
  for (std::size_t row = 0; row < parameter_count; ++row) {
    if (!free[row])
      continue;
    parameter_vector before = at;
    parameter_vector after = at;
    before[row] = std::max(at[row] - 1e-4 * scales[row], lower_limits[row]);
    after[row] = std::min(at[row] + 1e-4 * scales[row], upper_limits[row]);
    parameter_vector low = objective.evaluate(before).gradient;
    parameter_vector high = objective.evaluate(after).gradient;
    for (std::size_t column = 0; column < parameter_count; ++column) {
      double half = (high[column] - low[column]) / (after[row] - before[row]) / 2;
      second[row][column] += free[column] ? half : 0;
      second[column][row] += free[column] ? half : 0;
    }
  }
  return second;
}

} // namespace

// Gauss-Jordan elimination in place. Its pivots are all positive if and only if the matrix is
// positive definite.
std::optional<matrix> inverse_curvature(likelihood& objective, const parameter_vector& at,
                                        parameter_set free) {
  matrix cells = second_derivatives(objective, at, free);
  for (std::size_t step = 0; step < parameter_count; ++step) {
    if (!free[step])
      continue;
    double pivot = std::exchange(cells[step][step], 1);
    if (!std::isnormal(pivot) || pivot < 0)
      return std::nullopt;
    for (double& cell : cells[step])
      cell /= pivot;
    for (std::size_t row = 0; row < parameter_count; ++row) {
      if (row == step)
        continue;
      double factor = std::exchange(cells[row][step], 0);
      for (std::size_t column = 0; column < parameter_count; ++column)
        cells[row][column] -= factor * cells[step][column];
    }
  }
  return cells;
}

double dot(const parameter_vector& left, const parameter_vector& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

parameter_vector times(const matrix& left, const parameter_vector& right) {
  parameter_vector product{};
  for (std::size_t row = 0; row < parameter_count; ++row)
    product[row] = dot(left[row], right);
  return product;
}

} // namespace fit
