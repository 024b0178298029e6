#pragma once

#include "protocol/verdict.hpp"
#include "protocol/wait_graph.hpp"

#include <optional>

namespace actors::detail {

/// The `timeout` that the ranks deserve if none may be kept waiting for `limit`: it names the
/// running ranks at the ends of the wait chains, or those that keep a client of a service waiting.
/// A warning is this verdict, not delivered.
std::optional<verdict> find_late(const wait_graph& graph, seconds limit);

/// By rank, the time since the end of the last long phase among the ranks that it waits for,
/// directly or not, or since any rank has handled a message of the inbox that it waits on. Its wait
/// counts only from then.
std::vector<seconds> time_since_long_phase(const wait_graph& graph);

} // namespace actors::detail
