#pragma once

// The passes between steps: those that label, count, move, damp and drop terms.

#include "device/rotation_passes.hpp"
#include "device/term_array.hpp"
#include "device/worker.hpp"
#include "engine/factor_table.hpp"
#include "engine/readout_rule.hpp"
#include "engine/step_rule.hpp"
#include "engine/term_order.hpp"

#include <cstddef>
#include <cstdint>

namespace pauli {

/// Evaluates a linear map from its `linear_map::tables`.
PAULI_PORTABLE inline std::uint64_t apply_tables(const std::uint64_t* tables, string_ref bits) {
  std::uint64_t sum = 0;
  for (std::size_t index = 0; index < bits.size(); ++index) {
    std::uint64_t word = bits[index];
    for (std::size_t byte = 0; byte < 8; ++byte)
      sum ^= tables[(8 * index + byte) * 256 + (word >> (8 * byte) & 0xff)];
  }
  return sum;
}

/// Gives each term its route through a stage, and truncates those that the first gate leaves alone.
struct set_routes {
  term_array terms;
  std::uint32_t end = 0;
  const std::uint64_t* conflicts = nullptr;
  step_set common_route = 0;
  gate_filter first_gate;
  partial_sums* sums = nullptr;

  PAULI_PORTABLE void operator()(worker self) const {
    losses dropped;
    terms.for_each(self, end, [&](term_array::place each) {
      step_set route = apply_tables(conflicts, each.bits()) | common_route;
      bool is_kept = first_gate.keeps(each.bits(), each.coefficient(), route);
      *each.route = is_kept ? route : hole;
      dropped.add(is_kept ? 0 : each.coefficient());
    });
    sums->add_losses(self, dropped);
  }
};

/// Writes each term's bucket into its route, and counts the terms of each bucket.
struct set_buckets {
  term_array terms;
  std::uint32_t end = 0;
  const std::uint64_t* function = nullptr;
  std::uint32_t* sizes = nullptr;

  PAULI_PORTABLE void operator()(worker self) const {
    terms.for_each(self, end, [&](term_array::place each) {
      std::uint64_t bucket = apply_tables(function, each.bits());
      *each.route = bucket | stage_end;
      atomic_add(sizes[bucket], 1U);
    });
  }
};

/// The places in a parcel that are meant for the terms of one bucket.
struct parcel_range {
  std::uint32_t next = 0;
  std::uint32_t end = 0;
};

/// Moves terms into parcels, where each is its string followed by its coefficient. A term stays if
/// its bucket's range is used up.
struct pack_terms {
  term_array terms;
  std::uint32_t end = 0;
  parcel_range* ranges = nullptr;
  std::uint64_t* parcels = nullptr;

  PAULI_PORTABLE void operator()(worker self) const {
    terms.for_each(self, end, [&](term_array::place each) {
      parcel_range& range = ranges[*each.route & ~stage_end];
      if (range.end == 0)
        return;
      std::uint32_t position = atomic_add(range.next, 1U);
      if (position >= range.end)
        return;
      std::uint64_t* packed = parcels + std::size_t{position} * (terms.width + 1);
      for (std::uint32_t word = 0; word < terms.width; ++word)
        packed[word] = each.words[word];
      packed[terms.width] = same_bits<std::uint64_t>(each.coefficient());
      *each.route = hole;
    });
  }
};

/// Puts `count` terms of a parcel into the listed `holes`, or without a list from `end` on.
struct unpack_terms {
  term_array terms;
  std::uint32_t end = 0;
  const std::uint32_t* holes = nullptr;
  const std::uint64_t* parcel = nullptr;
  std::uint32_t count = 0;

  PAULI_PORTABLE void operator()(worker self) const {
    for (std::uint32_t position = self.index; position < count; position += self.count) {
      const std::uint64_t* packed = parcel + std::size_t{position} * (terms.width + 1);
      terms[holes != nullptr ? holes[position] : end + position].assign(
          packed, same_bits<double>(packed[terms.width]), stage_end);
    }
  }
};

/// Moves the terms from `first` to `end` into listed holes, of which there must be enough.
struct fill_holes {
  step_context at;
  std::uint32_t first = 0;
  std::uint32_t end = 0;

  PAULI_PORTABLE void operator()(worker self) const {
    at.terms.for_each({first + self.index, self.count}, end, [&](term_array::place each) {
      std::uint32_t vacancy = at.lists.holes[at.take_hole()];
      at.terms[vacancy].assign(each.bits(), each.coefficient(), *each.route);
    });
  }
};

/// Does the work of a `byte_counter`, into `copies` histograms that the host adds up.
struct count_key_bytes {
  static constexpr std::uint32_t copies = 16;

  term_array terms;
  std::uint32_t end = 0;
  string_ref boundary;
  int shift = 0;
  std::uint32_t* histograms = nullptr;

  // In the high bytes nearly all keys are alike, so a worker adds a run of equal bytes at once.
  PAULI_PORTABLE void operator()(worker self) const {
    std::uint32_t* histogram = histograms + std::size_t{self.index % copies} * 256;
    std::size_t level = boundary.size() - 1;
    std::uint64_t run_byte = 0;
    std::uint32_t run = 0;
    terms.for_each(self, end, [&](term_array::place each) {
      if (compare_keys(each.bits(), each.coefficient(), boundary.words, level) != 0)
        return;
      std::uint64_t key = order_key(each.bits(), each.coefficient(), level);
      if (!agree_above(key, boundary[level], shift))
        return;
      std::uint64_t byte = key >> shift & 0xff;
      if (run > 0 && byte != run_byte) {
        atomic_add(histogram[run_byte], run);
        run = 0;
      }
      run_byte = byte;
      ++run;
    });
    if (run > 0)
      atomic_add(histogram[run_byte], run);
  }
};

/// Drops the terms whose keys are below `boundary`.
struct drop_smallest {
  term_array terms;
  std::uint32_t end = 0;
  string_ref boundary;
  partial_sums* sums = nullptr;

  PAULI_PORTABLE void operator()(worker self) const {
    losses dropped;
    terms.for_each(self, end, [&](term_array::place each) {
      if (compare_keys(each.bits(), each.coefficient(), boundary.words, boundary.size()) < 0) {
        dropped.add(each.coefficient());
        *each.route = hole;
      }
    });
    sums->add_losses(self, dropped);
  }
};

/// Multiplies each term by its factor, and truncates.
struct damp_terms {
  term_array terms;
  std::uint32_t end = 0;
  factor_table factor_of;
  gate_filter filter;
  partial_sums* sums = nullptr;

  PAULI_PORTABLE void operator()(worker self) const {
    losses dropped;
    terms.for_each(self, end, [&](term_array::place each) {
      double coefficient = each.coefficient() * factor_of(each.bits());
      bool is_kept = filter.keeps(each.bits(), coefficient, *each.route);
      each.update(coefficient, is_kept ? *each.route : hole);
      dropped.add(is_kept ? 0 : coefficient);
    });
    sums->add_losses(self, dropped);
  }
};

/// Adds the terms' expectations to `partial_sums::parts` numbers.
struct sum_expectations {
  term_array terms;
  std::uint32_t end = 0;
  readout_rule value_of;
  double* sums = nullptr;

  PAULI_PORTABLE void operator()(worker self) const {
    double sum = 0;
    terms.for_each(self, end, [&](term_array::place each) {
      sum += value_of(each.bits()) * each.coefficient();
    });
    atomic_add(sums[self.index % partial_sums::parts], sum);
  }
};

} // namespace pauli
