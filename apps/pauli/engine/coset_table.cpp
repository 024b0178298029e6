#include "engine/coset_table.hpp"

#include "engine/scratch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace pauli {

namespace {

two_doubles load(const double* from) {
  two_doubles values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

void store(double* to, two_doubles values) {
  std::memcpy(to, &values, sizeof values);
}

/// `pauli::merge` in each lane.
two_doubles merge(two_doubles left, two_doubles right) {
  two_doubles sum = left + right;
  return only(~std::bit_cast<lane_mask>(magnitudes(sum) <= merge_rounding * magnitudes(left)), sum);
}

/// The part of a tile that is in use.
struct tile {
  double* row(unsigned place) const { return cells + place * coset_table::tile_cosets; }

  void mix(const fusion::mixing how) const {
    double* first = row(how.first);
    double* second = row(how.second);
    for (std::size_t coset = 0; coset < cosets; coset += 2) {
      two_doubles one = load(first + coset);
      two_doubles other = load(second + coset);
      store(first + coset, merge(how.cosine * one, -how.sine * other));
      store(second + coset, merge(how.cosine * other, how.sine * one));
    }
  }

  /// Counts the terms as gone; `truncate` counts those that there are then as new.
  void count(std::span<const unsigned> places, survival_tally& total) const {
    two_doubles terms{};
    for (unsigned place : places)
      for (std::size_t coset = 0; coset < cosets; coset += 2)
        terms += one_if(is_above(magnitudes(load(row(place) + coset)), 0));
    total.grow(-terms);
  }

  void truncate(std::span<const unsigned> places, double cutoff, survival_tally& total) const {
    survival_tally tally;
    for (unsigned place : places) {
      for (std::size_t coset = 0; coset < cosets; coset += 2) {
        two_doubles values = load(row(place) + coset);
        store(row(place) + coset,
              tally.change(two_doubles{}, values, is_above(magnitudes(values), cutoff)));
      }
    }
    total += tally;
  }

  double* cells;
  std::size_t cosets;
};

} // namespace

double* coset_table::open(std::size_t cosets, std::size_t dimension) {
  cosets_ = cosets;
  dimension_ = dimension;
  return make_room(cells_, cell_of(cosets, 0, dimension) + (tile_cosets << dimension));
}

survival_tally coset_table::rotate(const fusion::group& group, double cutoff) {
  survival_tally tally;
  for (std::size_t first = 0; first < cosets_; first += tile_cosets) {
    const tile some{&cells_[first << dimension_], std::min(tile_cosets, cosets_ - first)};
    some.count(group.places, tally);
    for (const fusion::mixing& each : group.mixings)
      some.mix(each);
    some.truncate(group.places, cutoff, tally);
  }
  return tally;
}

std::span<const coset_table::entry> coset_table::filled(const fusion::group& group,
                                                        std::size_t first_coset) {
  const tile some{&cells_[first_coset << dimension_], std::min(tile_cosets, cosets_ - first_coset)};
  entry* found = make_room(filled_, tile_cells);
  std::size_t count = 0;
  for (unsigned place : group.places) {
    const double* row = some.row(place);
    std::uint64_t mask = 0;
#pragma GCC unroll 4
    for (std::size_t coset = some.cosets; coset-- > 0;)
      mask = 2 * mask + static_cast<std::uint64_t>(same_bits<std::uint64_t>(row[coset]) != 0);
    for (; mask != 0; mask &= mask - 1)
      found[count++] = {static_cast<std::uint32_t>(first_coset + lowest_one(mask)), place};
  }
  return {found, count};
}

} // namespace pauli
