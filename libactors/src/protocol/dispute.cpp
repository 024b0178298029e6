#include "protocol/dispute.hpp"

#include "protocol/history_notes.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace actors::detail {

namespace {

constexpr std::size_t most_notes = 4;

/// Ranks with equal keys hold equal positions.
using position_key = std::pair<stance, std::uint64_t>;

/// The optional fields that most calls have. A rank that gives none is taken to have those.
std::uint64_t usual_optional_fingerprint(const first_unagreed_call& unagreed) {
  std::map<std::uint64_t, int> votes{{0, 0}};
  for (const posted_call* each : unagreed.calls)
    if (each != nullptr && optional_fingerprint_of(*each) != 0)
      ++votes[optional_fingerprint_of(*each)];
  return std::ranges::max_element(votes, {}, [](const auto& each) { return each.second; })->first;
}

position_key key_of(const party& one, const posted_call* call, std::uint64_t usual) {
  if (call != nullptr) {
    std::uint64_t optional = optional_fingerprint_of(*call);
    return {one.where, call->call.fingerprint + (optional != 0 ? optional : usual)};
  }
  return {one.where == stance::dropped_communicator ? stance::returned : one.where, 0};
}

// An exception drops a rank's communicators on its way out, so a rank that has dropped one and is
// still running may be about to fail.
bool is_settled(const wait_graph& graph, const party& one) {
  return one.where != stance::absent && (one.where != stance::dropped_communicator ||
                                         graph.at(one.ranks.front()).state != activity::running);
}

/// The ranks outside the largest group, or all of them if its lead could be overturned.
void blame_minority(const std::map<position_key, std::vector<int>>& groups, verdict& outcome) {
  const std::vector<int>* largest = nullptr;
  std::size_t runner_up = 0;
  for (const auto& [key, ranks] : groups) {
    if (largest != nullptr)
      runner_up = std::max(runner_up, std::min(ranks.size(), largest->size()));
    if (largest == nullptr || ranks.size() > largest->size())
      largest = &ranks;
  }
  outcome.is_decided =
      largest != nullptr && runner_up > 0 && largest->size() - runner_up > outcome.absent.size();
  for (const auto& [key, ranks] : groups)
    if (!outcome.is_decided || &ranks != largest)
      outcome.suspects.insert(outcome.suspects.end(), ranks.begin(), ranks.end());
}

/// Blames the ranks that left their declared protocol, if there are any.
void blame_breaches(const wait_graph& graph, const first_unagreed_call& unagreed, verdict& outcome,
                    dispute& where) {
  std::map<std::string, std::vector<int>> by_expectation;
  for (std::size_t member = 0; member < unagreed.calls.size(); ++member) {
    int rank = unagreed.info->ranks[member];
    const posted_call* call = unagreed.calls[member];
    const membership* part = unagreed.memberships[member];
    if (call != nullptr && call->standing == call_standing::off_script)
      by_expectation[call->expected].push_back(rank);
    else if (call == nullptr && part != nullptr && !part->owed.empty() &&
             (part->dropped || graph.at(rank).state == activity::returned))
      by_expectation[part->owed].push_back(rank);
  }
  for (const auto& [expected, ranks] : by_expectation) {
    outcome.suspects.insert(outcome.suspects.end(), ranks.begin(), ranks.end());
    where.notes.push_back(fmt::format("{} broke the declared protocol, which expects {}",
                                      rank_list(ascending(ranks)), expected));
  }
}

std::string part_text(const call_record& call,
                      std::map<int, announced_part> announced_record::* side, int member,
                      std::uint64_t count) {
  if (!call.announced)
    return fmt::to_string(count);
  const std::map<int, announced_part>& parts = *call.announced.*side;
  return parts.contains(member) ? parts.at(member).text : "nothing";
}

/// The one member that is an end of all `conflicts`, if they show one.
std::optional<int> common_end(const std::vector<count_conflict>& conflicts) {
  std::set<int> ends{conflicts.front().from, conflicts.front().to};
  for (const count_conflict& each : conflicts)
    std::erase_if(ends, [&](int member) { return member != each.from && member != each.to; });
  return ends.size() == 1 ? std::optional{*ends.begin()} : std::nullopt;
}

void blame_count_conflicts(const first_unagreed_call& unagreed, verdict& outcome, dispute& where) {
  std::vector<count_conflict> conflicts = count_conflicts(unagreed.calls);
  for (const count_conflict& each : conflicts) {
    int from = unagreed.info->ranks[each.from];
    int to = unagreed.info->ranks[each.to];
    outcome.suspects.insert(outcome.suspects.end(), {from, to});
    if (where.notes.size() < most_notes)
      where.notes.push_back(fmt::format(
          "rank {} sends {} to rank {}, which expects {}", from,
          part_text(unagreed.calls[each.from]->call, &announced_record::given, each.to, each.given),
          to,
          part_text(unagreed.calls[each.to]->call, &announced_record::taken, each.from,
                    each.taken)));
  }
  if (conflicts.size() > most_notes)
    where.notes.push_back(fmt::format("and {} more pairs differ", conflicts.size() - most_notes));
  bool is_announced = unagreed.calls.front()->call.announced.has_value();
  bool differs_in_size = std::ranges::any_of(
      conflicts, [](const count_conflict& each) { return each.given != each.taken; });
  where.differences = {!is_announced ? "count" : differs_in_size ? "count or type" : "type"};
  // A wrong type makes all the parts of one rank differ.
  std::optional<int> culprit =
      is_announced && !conflicts.empty() ? common_end(conflicts) : std::nullopt;
  outcome.is_decided = culprit.has_value();
  if (culprit)
    outcome.suspects = {unagreed.info->ranks[*culprit]};
}

} // namespace

finding weigh_collective(const wait_graph& graph, const first_unagreed_call& unagreed) {
  finding found;
  verdict& outcome = found.outcome;
  dispute where{.communicator = unagreed.info->name, .sequence = unagreed.sequence};
  std::map<position_key, std::vector<int>> groups;
  std::vector<const call_record*> calls;
  std::uint64_t usual = usual_optional_fingerprint(unagreed);
  for (std::size_t member = 0; member < unagreed.calls.size(); ++member) {
    int rank = unagreed.info->ranks[member];
    const posted_call* call = unagreed.calls[member];
    party one = call != nullptr ? party{{rank}, stance::calling, call->call}
                                : whereabouts(graph, rank, unagreed.info->id);
    found.is_settled = found.is_settled && is_settled(graph, one);
    (one.where == stance::absent ? outcome.absent : groups[key_of(one, call, usual)])
        .push_back(rank);
    if (call != nullptr)
      calls.push_back(&call->call);
    where.parties.push_back(std::move(one));
  }
  where.differences = differences(calls);

  blame_breaches(graph, unagreed, outcome, where);
  if (outcome.suspects.empty()) {
    if (groups.size() == 1 && calls.size() == unagreed.calls.size())
      blame_count_conflicts(unagreed, outcome, where);
    else
      blame_minority(groups, outcome);
  }
  outcome.suspects = ascending(std::move(outcome.suspects));
  outcome.absent = ascending(std::move(outcome.absent));
  where.parties = merged(std::move(where.parties));
  for (std::string& note : history_notes(graph, unagreed, outcome.suspects))
    where.notes.push_back(std::move(note));
  outcome.disputes.push_back(std::move(where));
  return found;
}

finding weigh_transfer(const wait_graph& graph, int rank, const posted_call& mine,
                       const posted_call* other) {
  int peer = mine.call.peer;
  dispute where{.communicator = graph.name_of(mine.communicator)};
  where.parties.push_back({{rank}, stance::calling, mine.call});
  if (other != nullptr) {
    where.parties.push_back({{peer}, stance::calling, other->call});
    where.differences = differences({&mine.call, &other->call});
    auto note_overflow = [&](const call_record& send, const call_record& receive) {
      if (overflows(send, receive))
        where.notes.push_back(fmt::format(
            "the message is too long: rank {} sends {} elements, and rank {} has room for {}",
            receive.peer, send.count, send.peer, receive.count));
    };
    note_overflow(mine.call, other->call);
    note_overflow(other->call, mine.call);
  } else if (peer != rank) {
    where.parties.push_back(whereabouts(graph, peer, mine.communicator));
  }
  bool settled = is_settled(graph, where.parties.back());
  return {{.suspects = ascending({rank, peer}), .is_decided = peer == rank, .disputes = {where}},
          settled};
}

party whereabouts(const wait_graph& graph, int rank, communicator_id communicator) {
  const position& at = graph.at(rank);
  if (at.state == activity::failed)
    return {{rank}, stance::failed, {}, at.failed ? at.failed->message : ""};
  if (at.state == activity::returned)
    return {{rank}, stance::returned};
  if (graph.has_dropped(rank, communicator))
    return {{rank}, stance::dropped_communicator};
  if (const wait_graph::need* need = graph.main_need(rank); need != nullptr && graph.is_stuck(rank))
    return {{rank},
            stance::waiting_elsewhere,
            need->call->call,
            graph.name_of(need->call->communicator)};
  if (at.inside)
    return {{rank}, stance::absent, at.inside, {}, true};
  party absent{{rank}, stance::absent};
  if (const past_call* last = at.last_call())
    absent.call = last->call;
  return absent;
}

std::vector<party> merged(std::vector<party> parties) {
  std::map<std::tuple<stance, std::uint64_t, std::string, std::string, bool>, party> by_look;
  for (party& one : parties) {
    std::tuple look{one.where, one.call ? one.call->fingerprint : 0,
                    one.call ? describe_with_site(*one.call) : "", one.detail, one.is_inside};
    if (auto found = by_look.find(look); found != by_look.end())
      found->second.ranks.insert(found->second.ranks.end(), one.ranks.begin(), one.ranks.end());
    else
      by_look.emplace(std::move(look), std::move(one));
  }
  parties.clear();
  for (auto& [look, one] : by_look) {
    one.ranks = ascending(std::move(one.ranks));
    parties.push_back(std::move(one));
  }
  std::ranges::sort(parties, {}, [](const party& one) {
    return std::tuple{one.where == stance::absent, -std::ssize(one.ranks), one.ranks.front()};
  });
  return parties;
}

std::vector<int> ascending(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  return ranks;
}

std::vector<int> ranks_where(const std::vector<bool>& flags, bool wanted) {
  std::vector<int> ranks;
  for (std::size_t rank = 0; rank < flags.size(); ++rank)
    if (flags[rank] == wanted)
      ranks.push_back(static_cast<int>(rank));
  return ranks;
}

} // namespace actors::detail
