#pragma once

#include "engine/partition.hpp"
#include "engine/pauli_operator.hpp"
#include "engine/stage.hpp"
#include "engine/truncation.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace pauli {

/// Whole terms in a row. Each is the words of its X part, those of its Z part, and the bits of its
/// coefficient.
using packed_terms = std::span<const std::uint64_t>;
using term_visitor = std::function<void(packed_terms)>;

inline std::size_t packed_words(int qubits) {
  return 2 * words_for(qubits) + 1;
}

/// One rank's share of what a stage has found.
struct stage_result {
  /// After each operation.
  std::vector<std::int64_t> terms;
  /// The expectation at each readout.
  std::vector<double> readings;
};

/// One rank's share of the sums in an `outcome`.
struct store_totals {
  losses dropped;
  std::int64_t bytes_sent = 0;
};

/// One rank's terms, in host memory or on a GPU, and the work on them.
class term_store {
public:
  term_store() = default;
  term_store(const term_store&) = delete;
  term_store& operator=(const term_store&) = delete;
  virtual ~term_store() = default;

  /// If not, it ignores partitions, and is never asked for `bucket_sizes` or to `redistribute`.
  virtual bool uses_buckets() const = 0;

  /// The most steps that a stage may have. Any one gate must fit.
  virtual std::size_t most_steps() const = 0;

  /// Takes in terms before the first stage, into the buckets of `sorter`.
  virtual void add(packed_terms terms, const partition& sorter) = 0;

  /// Shows all terms, some at a time.
  virtual void read(const term_visitor& visit) = 0;

  /// How many terms each bucket has here. `sorter` is the one that was passed last.
  virtual std::vector<std::int64_t> bucket_sizes(const partition& sorter) = 0;

  /// Moves each bucket to its owner. Collective; returns whether any rank had a term to send.
  virtual bool redistribute(std::span<const int> owners) = 0;

  /// Applies `plan` and leaves the terms in the buckets of `sorter`. Collective if the number of
  /// terms is limited.
  virtual stage_result advance(const stage& plan, const partition& sorter) = 0;

  /// How often a term has met a step: a measure of the work done.
  virtual std::int64_t visits() const = 0;

  virtual store_totals totals() = 0;
};

} // namespace pauli
