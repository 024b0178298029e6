#include "protocol/report_stacks.hpp"

#include "protocol/dispute.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

namespace actors::detail {

namespace {

constexpr std::size_t most_groups_kept = 64;
constexpr std::size_t most_groups_shown = 4;
constexpr std::size_t fewest_stack_lines = 3;

std::string file_name_of(const stack_frame& frame) {
  return printable(std::string_view{frame.file}.substr(frame.file.rfind('/') + 1));
}

std::string line_of(const stack_frame& frame) {
  return frame.line != 0 ? fmt::format("{}:{}", file_name_of(frame), frame.line) : "";
}

/// The stack of a call says more than that of a later wait for it.
const call_stack& stack_of(const wait_graph& graph, int rank) {
  const wait_graph::need* need = graph.main_need(rank);
  return need != nullptr && !need->call->call.stack.empty() ? need->call->call.stack
                                                            : graph.at(rank).stack;
}

/// An announced call holds no rank back, so its stack may have nothing to do with the call.
bool has_moved_on(const wait_graph& graph, int rank, const dispute& where, const party& one) {
  if (one.where != stance::calling || !one.call || !one.call->announced)
    return false;
  const wait_graph::need* need = graph.main_need(rank);
  return !graph.at(rank).inside || need == nullptr || need->call->sequence != where.sequence ||
         need->call->call.fingerprint != one.call->fingerprint;
}

std::vector<stack_group> grouped(const wait_graph& graph, const std::vector<int>& ranks) {
  std::vector<stack_group> groups;
  std::map<call_stack, std::size_t> index_of;
  for (int rank : ranks) {
    const call_stack& frames = stack_of(graph, rank);
    if (frames.empty())
      continue;
    auto [entry, is_new] = index_of.try_emplace(frames, groups.size());
    if (is_new)
      groups.push_back({{}, frames, graph.at(rank).state == activity::running});
    groups[entry->second].ranks.push_back(rank);
  }
  return groups;
}

/// How many outer frames two stacks share, short of the function in which they part.
std::size_t shared_depth(const call_stack& a, const call_stack& b) {
  auto [mine, theirs] = std::ranges::mismatch(std::views::reverse(a), std::views::reverse(b));
  auto depth = static_cast<std::size_t>(mine - a.rbegin());
  bool part_by_line = mine != a.rend() && theirs != b.rend() && mine->function == theirs->function;
  return part_by_line || depth == 0 ? depth : depth - 1;
}

/// A stack that is too long loses its middle.
std::vector<row> frame_rows(std::span<const stack_frame> frames, std::size_t room) {
  std::vector<row> rows;
  rows.reserve(frames.size());
  for (const stack_frame& each : frames)
    rows.push_back({name_of(each), line_of(each)});
  if (rows.size() > room) {
    auto left_out = static_cast<std::ptrdiff_t>(rows.size() - room + 1);
    auto first = rows.begin() + static_cast<std::ptrdiff_t>((room - 1) / 2);
    *first = {fmt::format("({} more frames)", left_out)};
    rows.erase(first + 1, first + left_out);
  }
  return rows;
}

void add_group_rows(std::vector<row>& rows, const stack_group& group, std::size_t shared,
                    std::size_t room) {
  std::string who = rank_list(group.ranks);
  for (row& each : frame_rows(std::span{group.frames}.first(group.frames.size() - shared), room)) {
    each.insert(each.begin(), std::exchange(who, ""));
    rows.push_back(std::move(each));
  }
}

} // namespace

std::string name_of(const stack_frame& frame) {
  return frame.function.empty() ? fmt::format("{}+{:#x}", file_name_of(frame), frame.offset)
                                : printable(frame.function);
}

std::vector<stack_group> stacks_for(const wait_graph& graph, const verdict& outcome) {
  std::vector<int> named = outcome.suspects;
  std::set<int> moved_on;
  for (const dispute& where : outcome.disputes) {
    for (const party& one : where.parties) {
      named.insert(named.end(), one.ranks.begin(), one.ranks.end());
      std::ranges::copy_if(one.ranks, std::inserter(moved_on, moved_on.end()), [&](int rank) {
        return outcome.kind != fault::deadlock && outcome.kind != fault::timeout &&
               has_moved_on(graph, rank, where, one);
      });
    }
  }
  std::erase_if(named, [&](int rank) { return moved_on.contains(rank); });
  std::vector<stack_group> groups = grouped(graph, ascending(std::move(named)));
  if (groups.empty())
    return groups;
  std::ranges::stable_sort(groups, std::greater{},
                           [](const stack_group& each) { return each.ranks.size(); });
  std::stable_partition(groups.begin() + 1, groups.end(), [&](const stack_group& each) {
    return std::ranges::any_of(
        each.ranks, [&](int rank) { return std::ranges::binary_search(outcome.suspects, rank); });
  });
  groups.resize(std::min(groups.size(), most_groups_kept));
  return groups;
}

std::string parting_stacks_text(const std::vector<stack_group>& groups, std::size_t room) {
  bool is_telling = std::ranges::any_of(
      groups, [](const stack_group& each) { return each.is_running || each.frames.size() > 1; });
  if (!is_telling || room <= fewest_stack_lines ||
      std::ranges::any_of(groups, [](const stack_group& each) { return each.frames.empty(); }))
    return "";
  --room;
  auto shown = std::span{groups}.first(
      std::min({groups.size(), most_groups_shown, room / fewest_stack_lines}));
  std::size_t shared = shown.size() > 1 ? shown.front().frames.size() : 0;
  for (const stack_group& each : shown.subspan(1))
    shared = std::min(shared, shared_depth(shown.front().frames, each.frames));

  std::vector<row> rows;
  for (const stack_group& each : shown)
    add_group_rows(rows, each, shared, room / shown.size());
  return fmt::format("  {}stacks{}:\n{}",
                     shown.size() < groups.size() ? fmt::format("{} of the ", shown.size()) : "",
                     shown.size() > 1 ? ", from where they part" : "", columns(rows, "    "));
}

std::string stack_text(const call_stack& frames, std::size_t room, std::string_view indent) {
  return columns(frame_rows(frames, room), indent);
}

std::string all_stacks_text(const wait_graph& graph) {
  std::vector<int> ranks(graph.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<row> rows;
  for (const stack_group& each : grouped(graph, ranks))
    add_group_rows(rows, each, 0, each.frames.size());

  std::vector<int> unseen;
  std::map<std::pair<std::string, int>, std::vector<int>> by_process;
  for (int rank : ranks) {
    const position& at = graph.at(rank);
    if (stack_of(graph, rank).empty())
      unseen.push_back(rank);
    if (at.pid != 0)
      by_process[{at.host, at.pid}].push_back(rank);
  }
  if (!unseen.empty())
    rows.push_back({rank_list(unseen), "no stack"});
  std::map<int, row> by_first_rank;
  for (const auto& [process, own] : by_process)
    by_first_rank[own.front()] = {rank_list(own), "host " + printable(process.first),
                                  fmt::format("process {}", process.second)};
  std::vector<row> processes;
  processes.reserve(by_first_rank.size());
  for (auto& [rank, line] : by_first_rank)
    processes.push_back(std::move(line));
  return "  stacks:\n" + columns(rows, "    ") + "  processes:\n" + columns(processes, "    ");
}

std::string parting_text(const call_stack& mine, const call_stack& other) {
  auto text_of = [](const stack_frame& frame) {
    return frame.line != 0 ? fmt::format("{} ({})", name_of(frame), line_of(frame))
                           : name_of(frame);
  };
  std::size_t fork = mine.size() - 1 - shared_depth(mine, other);
  return (fork > 0 ? text_of(mine[fork - 1]) + " from " : "") + text_of(mine[fork]);
}

} // namespace actors::detail
