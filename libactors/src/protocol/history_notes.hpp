#pragma once

#include "protocol/wait_graph.hpp"

#include <string>
#include <vector>

namespace actors::detail {

/// What the members' histories say about a dispute at `unagreed`, as lines for the report: the last
/// call in step, and the earlier call at which the suspects' call sites left the others'.
std::vector<std::string> history_notes(const wait_graph& graph, const first_unagreed_call& unagreed,
                                       const std::vector<int>& suspects);

} // namespace actors::detail
