#pragma once

#include "circuit/circuit.hpp"
#include "circuit/pauli.hpp"
#include "engine/outcome.hpp"
#include "engine/term_store.hpp"
#include "engine/truncation.hpp"

#include <actors/actors.hpp>

namespace pauli {

/// Propagates `measured` backwards through `source` and takes its expectation in |0...0>.
/// Collective: every rank passes the same circuit, observable and rules, and gets the same outcome.
/// This rank's terms live in `store`, which is new and was made for these qubits and rules.
outcome propagate(actors::communicator& world, const circuit& source, const observable& measured,
                  const truncation& rules, term_store& store,
                  const progress_listener& listener = {});

} // namespace pauli
