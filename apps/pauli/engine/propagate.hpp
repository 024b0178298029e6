#pragma once

#include "circuit/circuit.hpp"
#include "circuit/pauli.hpp"
#include "engine/outcome.hpp"
#include "engine/truncation.hpp"

#include <actors/actors.hpp>

#include <memory_resource>

namespace pauli {

/// Propagates `measured` backwards through `source` and takes its expectation in |0...0>.
/// Collective: every rank passes the same circuit, observable and rules, and gets the same outcome.
/// This rank's terms live in `memory`.
outcome propagate(actors::communicator& world, const circuit& source, const observable& measured,
                  const truncation& rules, std::pmr::memory_resource& memory,
                  const progress_listener& listener = {});

} // namespace pauli
