#pragma once

#include "engine/fusion.hpp"
#include "engine/survival.hpp"

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

namespace pauli {

/// The arrays of many cosets of one group of a `fusion`.
///
/// They lie in tiles, within which one place of all cosets is a row, so that a rotation is a loop
/// over two rows. All cells are zero but those that were written and have not been taken.
class coset_table {
public:
  static constexpr std::size_t tile_cosets = 64;
  static constexpr std::size_t tile_cells = tile_cosets * fusion::most_products;

  explicit coset_table(std::pmr::memory_resource& memory) : cells_{&memory}, filled_{&memory} {}

  static std::size_t cell_of(std::size_t coset, std::size_t place, std::size_t dimension) {
    return ((coset & -tile_cosets) << dimension) + place * tile_cosets + coset % tile_cosets;
  }

  /// Makes room for this many cosets, and returns the cells.
  double* open(std::size_t cosets, std::size_t dimension);

  /// Takes them through the rotations, and truncates.
  survival_tally rotate(const fusion::group& group, double cutoff);

  struct entry {
    std::uint32_t coset;
    std::uint32_t place;
  };

  /// The cells that are not zero in the tile that begins with this coset.
  std::span<const entry> filled(const fusion::group& group, std::size_t first_coset);

private:
  std::size_t cosets_ = 0;
  std::size_t dimension_ = 0;
  std::pmr::vector<double> cells_;
  std::pmr::vector<entry> filled_;
};

} // namespace pauli
