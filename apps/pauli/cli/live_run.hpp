#pragma once

#include "cli/problem.hpp"
#include "cli/run_record.hpp"
#include "cli/store_maker.hpp"
#include "engine/propagation.hpp"

#include <cstddef>
#include <memory>

namespace pauli {

/// A run whose terms are in a store: this rank's part of the propagation, and its time.
class live_run {
public:
  /// Starts `run` on `ranks`. If `from` is under way it goes on from there, and the caller adds
  /// the terms.
  live_run(actors::communicator& ranks, const problem& asked, std::size_t run, store_maker& stores,
           const run_record& from);

  std::size_t index() const { return index_; }
  const actors::communicator& ranks() const { return ranks_; }
  propagation& work() { return *work_; }

  /// These three are collective.
  void advance();
  run_record record(run_status status);
  run_record finish();

private:
  actors::communicator& ranks_;
  std::size_t index_;
  truncation rules_;
  double seconds_;
  std::unique_ptr<term_store> store_;
  std::unique_ptr<propagation> work_;
};

} // namespace pauli
