#pragma once

#include "engine/term_store.hpp"
#include "engine/truncation.hpp"

#include <actors/actors.hpp>

#include <memory>

namespace pauli {

struct back_end;

/// A store that keeps its terms in buffers of `device`, and has `system` work on all of them at
/// once. It throws `actors::memory_error` when they outgrow the rank's budget.
std::unique_ptr<term_store> make_device_store(actors::communicator& world, int qubits,
                                              const truncation& rules,
                                              actors::device_context& device,
                                              const back_end& system);

} // namespace pauli
