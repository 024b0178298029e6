#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heat {

inline constexpr std::size_t longest_side = 65'536;
inline constexpr std::size_t most_cells = std::size_t{1} << 28U;

/// Above this rate the scheme is unstable.
inline constexpr double highest_rate = 0.25;

struct grid_size {
  std::size_t width = 0;
  std::size_t height = 0;

  std::size_t cells() const { return width * height; }

  friend bool operator==(const grid_size&, const grid_size&) = default;
};

/// As `1024x768`.
std::string to_string(grid_size size);

/// Throws `input_error` unless a grid may have this size.
void check_size(grid_size size, std::string_view source);

/// Reads `1024x768`, or `64` for a square. Throws `input_error` unless `check_size` accepts it.
grid_size read_size(std::string_view text, std::string_view source);

constexpr bool is_stable(double rate) {
  return rate > 0 && rate <= highest_rate;
}

/// The temperatures of a whole grid, row by row from the top.
struct field {
  grid_size size;
  std::vector<double> cells;
};

} // namespace heat
