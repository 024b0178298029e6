#pragma once

#include "protocol/dispute.hpp"

#include <optional>

namespace actors::detail {

/// Finds stuck ranks that wait for each other, and weighs each communicator and pair on the cycle.
/// A send and a receive that face each other with different tags are found as a mismatch.
std::optional<finding> find_deadlock(const wait_graph& graph);

} // namespace actors::detail
