#pragma once

#include "protocol/verdict.hpp"
#include "protocol/wait_graph.hpp"

#include <chrono>
#include <string>
#include <vector>

namespace actors::detail {

/// The report for people. It fits one screen however many ranks there are.
std::string report_text(const verdict& outcome);

/// The text of a `timeout` that is only a warning.
std::string warning_text(const verdict& late);

/// Where each rank is, with those in one place on one line.
std::string status_text(const wait_graph& graph, const std::vector<bool>& is_silent);

/// How long `actors status` waits for ranks that do not answer. A process must read its debug
/// information before it can show its first stack.
constexpr std::chrono::seconds status_time(bool with_stacks) {
  return std::chrono::seconds{with_stacks ? 5 : 1};
}

/// The report for programs, with the histories. `actors::explain` reads it.
std::string report_json(const verdict& outcome);

/// The last `calls` rows of `histories` side by side, with the same collective on the same row.
std::string history_table(const std::vector<rank_history>& histories, std::size_t calls);

} // namespace actors::detail
