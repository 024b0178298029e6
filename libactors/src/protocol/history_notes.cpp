#include "protocol/history_notes.hpp"

#include "protocol/report_stacks.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace actors::detail {

namespace {

/// One rank's remembered collectives on one communicator, by sequence number.
using trail = std::map<std::uint64_t, const call_record*>;

trail trail_of(const position& at, communicator_id communicator) {
  trail calls;
  for (const past_call& each : at.history)
    if (each.communicator == communicator && each.sequence != 0)
      calls[each.sequence] = &each.call;
  return calls;
}

bool same_site(const call_record& a, const call_record& b) {
  return a.line == b.line && a.file == b.file &&
         (a.stack == b.stack || a.stack.empty() || b.stack.empty());
}

std::string parting_place(const call_record& mine, const call_record& other) {
  bool is_wrapped = mine.line == other.line && mine.file == other.file;
  return is_wrapped ? "in " + parting_text(mine.stack, other.stack) : "at " + site_of(mine);
}

bool visits(const trail& calls, const call_record& site) {
  return std::ranges::any_of(calls,
                             [&](const auto& each) { return same_site(*each.second, site); });
}

// Sites also differ in correct programs, where the root calls from a branch of its own. A rank that
// skips or repeats a call is different: it is then at a line that the other rank visits too. So the
// first difference of that sort is preferred to an earlier one of the other sort.
std::optional<std::uint64_t> first_divergence(const trail& a, const trail& b,
                                              std::uint64_t before) {
  std::optional<std::uint64_t> between_branches;
  for (const auto& [sequence, mine] : a) {
    auto theirs = b.find(sequence);
    if (sequence >= before || theirs == b.end() || same_site(*mine, *theirs->second))
      continue;
    if (visits(b, *mine) || visits(a, *theirs->second))
      return sequence;
    between_branches = between_branches.value_or(sequence);
  }
  return between_branches;
}

} // namespace

std::vector<std::string> history_notes(const wait_graph& graph, const first_unagreed_call& unagreed,
                                       const std::vector<int>& suspects) {
  std::vector<std::string> notes;
  const std::vector<int>& ranks = unagreed.info->ranks;
  if (suspects.empty() || ranks.size() < 2)
    return notes;

  int suspect = suspects.front();
  // In a large job only some ranks are asked for their whole history.
  int other = *std::ranges::max_element(ranks, {}, [&](int rank) {
    return std::tuple{!std::ranges::binary_search(suspects, rank), rank != suspect,
                      graph.at(rank).history.size() > 1};
  });
  trail mine = trail_of(graph.at(suspect), unagreed.info->id);
  trail theirs = trail_of(graph.at(other), unagreed.info->id);

  if (auto last = theirs.find(unagreed.sequence - 1); last != theirs.end())
    notes.push_back(fmt::format(
        "last call in step: {}, {}{}{}", last->first, printable(operation_of(*last->second)),
        site_of(*last->second).empty() ? "" : ", ", site_of(*last->second)));
  if (std::optional<std::uint64_t> sequence = first_divergence(mine, theirs, unagreed.sequence)) {
    // A slip older than the histories shows as a difference within their first few calls.
    bool is_partial = std::max(mine.begin()->first, theirs.begin()->first) > 1;
    notes.push_back(fmt::format("call sites first diverged at call {}{}: rank {} {}, rank {} {}",
                                *sequence, is_partial ? " (of those remembered)" : "", suspect,
                                parting_place(*mine.at(*sequence), *theirs.at(*sequence)), other,
                                parting_place(*theirs.at(*sequence), *mine.at(*sequence))));
  }
  return notes;
}

} // namespace actors::detail
