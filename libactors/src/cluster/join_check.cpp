#include "cluster/join_check.hpp"

#include "cluster/codec.hpp"
#include "protocol/dispute.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

join_check::join_check(const introduction& own) {
  add(own);
}

// The profile of another version cannot be read, so that process is taken to be like this one.
const profile& join_check::add(const introduction& arrived) {
  entrants_.push_back({arrived, arrived.version == protocol_version
                                    ? codec::decode_profile(arrived.profile)
                                    : entrants_.front().facts});
  most_expected_ = std::max(most_expected_, arrived.processes);
  return entrants_.back().facts;
}

bool join_check::is_full() const {
  return most_expected_ <= std::ssize(entrants_) && missing().empty();
}

std::vector<int> join_check::missing() const {
  std::vector<bool> has_come(static_cast<std::size_t>(entrants_.front().said.processes));
  for (const entrant& each : entrants_)
    if (each.said.process < std::ssize(has_come))
      has_come[each.said.process] = true;
  return ranks_where(has_come, false);
}

/// One that has not come is taken to have as many ranks as process 0.
std::vector<int> join_check::ranks_of(const std::vector<int>& processes) const {
  std::map<int, int> counts;
  for (const entrant& each : entrants_)
    counts.try_emplace(each.said.process, each.facts.ranks);
  std::vector<int> ranks;
  int process = 0;
  int first = 0;
  for (int wanted : ascending(processes)) {
    for (; process <= wanted; ++process) {
      int count = counts.try_emplace(process, counts[0]).first->second;
      for (int index = 0; process == wanted && index < count; ++index)
        ranks.push_back(first + index);
      first += count;
    }
  }
  return ranks;
}

denial join_check::blame(fault kind, const std::vector<int>& processes,
                         std::string_view predicate) const {
  return blame_ranks(kind, ranks_of(processes), predicate);
}

// As for a call, the suspects are those outside the largest group, and all if the largest tie.
template <class Describe>
std::optional<denial> join_check::dissent(std::string_view what, Describe describe) const {
  std::map<std::string, std::vector<int>> groups;
  for (const entrant& each : entrants_)
    groups[describe(each)].push_back(each.said.process);
  if (groups.size() == 1)
    return std::nullopt;
  auto size_of = [](const auto& group) { return group.second.size(); };
  std::size_t largest = size_of(*std::ranges::max_element(groups, {}, size_of));
  bool is_tie = std::ranges::count(groups, largest, size_of) > 1;
  std::vector<int> suspects;
  std::vector<row> rows;
  for (const auto& [text, processes] : groups) {
    rows.push_back({rank_list(ranks_of(processes)), printable(text)});
    if (is_tie || processes.size() < largest)
      suspects.insert(suspects.end(), processes.begin(), processes.end());
  }
  std::string table = columns(rows, "  ");
  table.pop_back();
  return blame(fault::mismatch, suspects,
               fmt::format("started with another {}\n{}{}", what, table,
                           is_tie ? "\n  cannot tell which of them is wrong" : ""));
}

std::optional<denial> join_check::trouble() const {
  if (auto found = dissent("protocol version", [](const entrant& each) {
        return fmt::format("version {}", each.said.version);
      }))
    return found;
  if (auto found = dissent("job size", [](const entrant& each) {
        return fmt::format("{} processes", each.said.processes);
      }))
    return found;
  std::set<int> seen;
  std::vector<int> doubled;
  for (const entrant& each : entrants_)
    if (!seen.insert(each.said.process).second)
      doubled.push_back(each.said.process);
  if (!doubled.empty())
    return blame(fault::mismatch, doubled, "joined the job twice");
  for (const entrant& each : entrants_)
    if (!each.facts.problem.empty())
      return blame(fault::failed, {each.said.process}, "failed to start: " + each.facts.problem);
  return dissent("choice of options", [](const entrant& each) { return each.facts.terms; });
}

std::vector<profile> join_check::profiles() const {
  std::vector<profile> all(entrants_.size());
  for (const entrant& each : entrants_)
    all.at(each.said.process) = each.facts;
  std::map<std::string, std::set<int>> cores;
  for (const profile& each : all)
    cores[each.host].insert(each.cores.begin(), each.cores.end());
  std::map<std::string, std::size_t> numbers;
  for (profile& each : all) {
    std::set<int> of_host = std::exchange(cores[each.host], {});
    each.cores.assign(of_host.begin(), of_host.end());
    each.terms.clear();
    for (std::string* name : {&each.host, &each.pid_namespace})
      *name = std::to_string(numbers.try_emplace(*name, numbers.size()).first->second);
  }
  return all;
}

std::shared_ptr<const verdict> verdict_for(const denial& refused) {
  return std::make_shared<verdict>(verdict{.kind = refused.kind,
                                           .suspects = refused.suspects,
                                           .disputes = {dispute{}},
                                           .headline = refused.report});
}

denial blame_ranks(fault kind, std::vector<int> ranks, std::string_view predicate) {
  std::string report = fmt::format("{} {}", rank_list(ranks), predicate);
  return {kind, std::move(ranks), std::move(report)};
}

denial turn_away(const introduction& late, std::uint32_t run, const placement& where) {
  if (late.run > run)
    return {};
  bool is_known = late.process >= 0 && late.process < where.process_count();
  return blame_ranks(fault::mismatch,
                     is_known ? where.ranks_of(late.process)
                              : std::vector{late.process * where.own().ranks},
                     late.run < run ? "came to a job that was over"
                     : is_known     ? "joined the job twice"
                                    : "started with another job size");
}

} // namespace actors::detail
