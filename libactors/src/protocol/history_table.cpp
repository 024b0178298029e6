#include "protocol/report.hpp"

#include "protocol/report_stacks.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace actors::detail {

namespace {

/// The calls of ranks whose histories read alike, and how many of them are yet to be placed.
struct column {
  std::vector<int> ranks;
  const std::vector<past_call>* calls;
  std::size_t left;

  const past_call* latest() const { return left == 0 ? nullptr : &(*calls)[left - 1]; }
};

collective_key key_of(const past_call& each) {
  return {each.communicator, each.sequence};
}

std::string cell_of(const past_call& each) {
  constexpr std::size_t most_callers = 3;
  const call_stack& frames = each.call.stack;
  std::string cell = describe(each.call) + " " + site_of(each.call);
  for (std::size_t at = 1; at < std::min(frames.size(), most_callers + 1); ++at)
    cell += " < " + name_of(frames[at]);
  return cell;
}

std::vector<column> columns_of(const std::vector<rank_history>& histories) {
  std::vector<column> all;
  std::map<std::string, std::size_t> by_content;
  for (const rank_history& history : histories) {
    std::string content;
    for (const past_call& each : history.calls)
      content += fmt::format("{} {} {}\n", each.communicator, each.sequence, cell_of(each));
    auto [entry, is_new] = by_content.try_emplace(content, all.size());
    if (is_new)
      all.push_back({{}, &history.calls, history.calls.size()});
    all[entry->second].ranks.push_back(history.rank);
  }
  return all;
}

// Rows are filled from the end. A collective is placed once it is the latest call of every column
// that holds it; where the ranks made calls in opposite orders there is none such, and any will do.
const past_call* next_to_place(const std::vector<column>& all) {
  const past_call* fallback = nullptr;
  for (const column& one : all) {
    const past_call* latest = one.latest();
    if (latest == nullptr)
      continue;
    fallback = fallback != nullptr ? fallback : latest;
    auto buries = [&](const column& other) {
      return other.left > 1 &&
             std::any_of(other.calls->data(), other.latest(),
                         [&](const auto& each) { return key_of(each) == key_of(*latest); });
    };
    if (latest->sequence == 0 || std::ranges::none_of(all, buries))
      return latest;
  }
  return fallback;
}

} // namespace

std::string history_table(const std::vector<rank_history>& histories, std::size_t calls) {
  std::vector<column> all = columns_of(histories);
  std::vector<row> rows;
  while (rows.size() < calls) {
    const past_call* placed = next_to_place(all);
    if (placed == nullptr)
      break;
    std::string name = printable(placed->communicator_name);
    row cells{" ", placed->sequence == 0 ? name : fmt::format("{} {}", name, placed->sequence)};
    std::set<std::string> distinct;
    std::string previous;
    for (column& one : all) {
      const past_call* latest = one.latest();
      bool is_here = latest != nullptr && key_of(*latest) == key_of(*placed);
      std::string cell = is_here ? cell_of(*latest) : "";
      cells.push_back(is_here && cell == previous ? "same" : cell);
      if (is_here) {
        distinct.insert(cell);
        previous = cell;
        --one.left;
      }
    }
    if (placed->sequence != 0 && distinct.size() > 1)
      cells.front() = "!";
    rows.push_back(std::move(cells));
  }
  if (rows.empty())
    return "no calls were made\n";

  rows.push_back({" ", "call"});
  for (const column& one : all)
    rows.back().push_back(rank_list(one.ranks));
  std::ranges::reverse(rows);
  return columns(rows, "");
}

} // namespace actors::detail
