#pragma once

#include "protocol/wait_graph.hpp"

#include <string>
#include <vector>

namespace actors::detail {

/// What the members' histories say about a dispute at `edge`, as lines for the report: the last
/// call in step, and the earlier call at which the suspects' call sites left the others'.
std::vector<std::string> hindsight(const wait_graph& graph, const frontier& edge,
                                   const std::vector<int>& suspects);

} // namespace actors::detail
