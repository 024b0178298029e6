#pragma once

#include "engine/term_store.hpp"
#include "engine/truncation.hpp"

#include <actors/actors.hpp>

#include <memory>
#include <memory_resource>

namespace pauli {

/// A store that keeps its terms in `memory` and works on them with the calling thread.
std::unique_ptr<term_store> make_host_store(actors::communicator& world, int qubits,
                                            const truncation& rules,
                                            std::pmr::memory_resource& memory);

} // namespace pauli
