#pragma once

// A checkpoint is a header, a row for each run, the series of each, and the terms of each.

#include "cli/checkpoint.hpp"

namespace pauli {

inline constexpr app::checkpoint_kind pauli_checkpoint{
    "actors-pauli", {{'A', 'C', 'T', 'P', 'A', 'U', 'L', 'I'}, 1}};

struct checkpoint_header {
  app::checkpoint_mark mark = pauli_checkpoint.mark;
  /// Of all but the terms, with this field zero.
  std::uint32_t crc = 0;
  problem_identity identity;
  double seconds = 0;
};

struct checkpoint_row {
  std::uint32_t status = 0;
  std::uint32_t ranks = 0;
  std::uint32_t series_length = 0;
  std::uint32_t terms_crc = 0;
  std::uint64_t stored_terms = 0;
  std::int64_t position = 0;
  std::int64_t gates_done = 0;
  std::int64_t terms = 0;
  std::int64_t peak_terms = 0;
  std::int64_t term_gates = 0;
  std::int64_t remote_gates = 0;
  std::int64_t bytes_moved = 0;
  double expectation = 0;
  losses dropped;
  double imbalance = 1;
  double seconds = 0;
};

static_assert(sizeof(checkpoint_header) == 56 && sizeof(checkpoint_row) == 120);

} // namespace pauli
