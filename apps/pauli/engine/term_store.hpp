#pragma once

#include "engine/partition.hpp"
#include "engine/pauli_operator.hpp"
#include "engine/stage.hpp"
#include "engine/truncation.hpp"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace pauli {

/// The words in each part of a stored string: a power of two.
inline std::size_t words_for(int qubits) {
  return std::bit_ceil((static_cast<std::size_t>(qubits) + 63) / 64);
}

/// Whole terms in a row. Each is the words of its X part, those of its Z part, and the bits of its
/// coefficient.
using packed_terms = std::span<const std::uint64_t>;
using term_visitor = std::function<void(packed_terms)>;

inline std::size_t packed_words(int qubits) {
  return 2 * words_for(qubits) + 1;
}

/// A term of the observable, as it enters the first stage.
struct initial_term {
  bit_string bits;
  double coefficient = 0;
};

using term_source = std::function<initial_term(std::size_t index)>;

/// One rank's share of the sums in an `outcome`.
struct store_totals {
  double expectation = 0;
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

  /// Takes in this rank's `count` terms of the observable, into the buckets of `sorter`.
  virtual void start(std::size_t count, const term_source& source, const partition& sorter) = 0;

  /// How many terms each bucket has here.
  virtual std::vector<std::int64_t> bucket_sizes() = 0;

  /// Moves each bucket to its owner. Collective; returns whether any rank had a term to send.
  virtual bool redistribute(std::span<const int> owners) = 0;

  /// Applies `plan` and leaves the terms in the buckets of `sorter`. Returns how many this rank had
  /// after each gate. Collective if the number of terms is limited.
  virtual std::vector<std::int64_t> advance(const stage& plan, const partition& sorter) = 0;

  /// How often a term has met a step: a measure of the work done.
  virtual std::int64_t visits() const = 0;

  virtual store_totals finish() = 0;
};

} // namespace pauli
