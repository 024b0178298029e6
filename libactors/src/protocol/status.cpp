// The table of `actors status`.

#include "protocol/report.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace actors::detail {

namespace {

row whereabouts_row(const wait_graph& graph, int rank) {
  const position& at = graph.at(rank);
  if (at.failed)
    return {fmt::format("{}: {}", graph.is_lost(rank) ? "lost" : "failed",
                        printable(at.failed->message))};
  if (!at.task.empty())
    return {"handling " + printable(at.task)};
  if (at.state == activity::returned)
    return {"returned"};
  auto place = [](std::uint64_t sequence, const std::string& communicator) {
    return fmt::format("{}on {}", sequence != 0 ? fmt::format("call {} ", sequence) : "",
                       in_quotes(communicator));
  };
  if (const wait_graph::need* need = graph.main_need(rank)) {
    const posted_call& call = *need->call;
    const std::vector<int>& missing = graph.blocked_calls()[need->blocked].missing;
    std::vector<int> awaited(missing);
    std::ranges::sort(awaited);
    return {fmt::format("waiting{} in {}", awaited.empty() ? "" : " for " + rank_list(awaited),
                        describe(call.call)),
            place(call.sequence, graph.name_of(call.communicator)), site_of(call.call)};
  }
  if (at.inside)
    return {"in " + describe(*at.inside), "", site_of(*at.inside)};
  std::string running = at.request.empty() ? "running" : "handling " + printable(at.request);
  const past_call* last = at.last_call();
  if (last == nullptr)
    return {running + ", before any call"};
  return {(at.state == activity::waiting ? "in " : running + ", after ") + describe(last->call),
          place(last->sequence, last->communicator_name), site_of(last->call)};
}

} // namespace

std::string status_text(const wait_graph& graph, const std::vector<bool>& is_silent) {
  std::map<row, std::vector<int>> groups;
  for (int rank = 0; rank < graph.size(); ++rank)
    groups[is_silent[rank] || graph.at(rank).is_silent ? row{"does not answer"}
                                                       : whereabouts_row(graph, rank)]
        .push_back(rank);
  std::map<int, row> by_first_rank;
  for (const auto& [cells, ranks] : groups) {
    row& line = by_first_rank[ranks.front()] = cells;
    line.insert(line.begin(), rank_list(ranks));
  }
  std::vector<row> rows;
  rows.reserve(groups.size());
  for (auto& [rank, line] : by_first_rank)
    rows.push_back(std::move(line));
  return columns(rows, "  ");
}

} // namespace actors::detail
