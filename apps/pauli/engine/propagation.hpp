#pragma once

#include "circuit/experiment.hpp"
#include "circuit/pauli.hpp"
#include "engine/outcome.hpp"
#include "engine/term_store.hpp"
#include "engine/truncation.hpp"

#include <actors/actors.hpp>

#include <cstdint>
#include <memory>

namespace pauli {

/// How far a propagation has come. With its terms, that is all it needs to go on, on any number of
/// ranks and on either kind of device.
struct propagation_state {
  /// The number of `operation`s that are behind.
  std::int64_t position = 0;
  /// All but the expectation.
  outcome so_far;
};

/// One rank's part in taking an observable backwards through an experiment.
///
/// Every rank passes the same experiment and rules, and gets the same outcome. This rank's terms
/// live in `store`, which is new and was made for these qubits and rules.
class propagation {
public:
  /// Starts from `measured`, which is the same on every rank. Keeps references to the others.
  propagation(actors::communicator& world, const experiment& setup, const truncation& rules,
              term_store& store, const observable& measured);

  /// Goes on from `saved`. Before the first `advance`, each of the terms that `read_terms` gave
  /// then must be passed to `add_terms` on one rank, no matter which.
  propagation(actors::communicator& world, const experiment& setup, const truncation& rules,
              term_store& store, const propagation_state& saved);

  ~propagation();

  void add_terms(packed_terms terms);

  bool is_done() const;

  /// Takes the terms through one stage. Collective.
  void advance();

  /// The gates and the terms of all ranks after the last whole stage, and the series so far. These
  /// hold even after `advance` has thrown.
  std::int64_t gates_done() const;
  std::int64_t terms() const;
  const std::vector<double>& series() const;

  /// Collective.
  propagation_state state();

  /// Shows `visit` this rank's terms, some at a time. Once it `is_done`, `factors_of` reads them.
  void read_terms(const term_visitor& visit);

  /// Collective, and only once it `is_done`.
  outcome finish();

private:
  class work;

  std::unique_ptr<work> work_;
};

/// What one of the packed terms of a finished propagation stands for.
observable_term factors_of(packed_terms one);

/// Runs a whole propagation.
outcome propagate(actors::communicator& world, const experiment& setup, const observable& measured,
                  const truncation& rules, term_store& store);

} // namespace pauli
