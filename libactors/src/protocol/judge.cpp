#include "protocol/judge.hpp"

#include "protocol/deadlock.hpp"
#include "protocol/dispute.hpp"
#include "protocol/inboxes.hpp"
#include "protocol/lateness.hpp"
#include "protocol/report_stacks.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace actors::detail {

namespace {

struct candidate {
  finding found;
  communicator_id communicator;
};

bool has_left(const wait_graph& graph, int rank, communicator_id communicator) {
  return graph.at(rank).state == activity::returned || graph.has_dropped(rank, communicator);
}

/// An earlier verdict that explains why `each` stays open.
std::shared_ptr<const verdict> inherited_by(const wait_graph& graph, const blocked_call& each) {
  if (graph.is_shrink_communicator(each.communicator))
    return nullptr;

  seconds waited{0};
  for (auto [rank, call] : each.callers) {
    const position& caller = graph.at(rank);
    if (caller.affected_by && (caller.state == activity::failed || each.is_hopeless))
      return caller.affected_by;
    waited = std::max(waited, caller.waited);
  }
  for (int rank : each.missing)
    if (graph.at(rank).affected_by &&
        (!graph.is_free(rank) || each.is_hopeless || waited >= grace::recovery))
      return graph.at(rank).affected_by;
  return nullptr;
}

void add_collective_candidate(const wait_graph& graph, const first_unagreed_call& unagreed,
                              std::vector<candidate>& all) {
  bool is_called = std::ranges::any_of(unagreed.calls, [](auto* call) { return call != nullptr; });
  bool is_deserted = false;
  for (std::size_t member = 0; member < unagreed.calls.size(); ++member) {
    int rank = unagreed.info->ranks[member];
    const membership* part = unagreed.memberships[member];
    bool is_owed = part != nullptr && !part->owed.empty() && !graph.at(rank).affected_by;
    is_deserted = is_deserted || ((is_called || is_owed) && unagreed.calls[member] == nullptr &&
                                  has_left(graph, rank, unagreed.info->id));
  }
  if ((!unagreed.is_contested && !is_deserted) || unagreed.has_unlisted_call)
    return;
  all.push_back({weigh_collective(graph, unagreed), unagreed.info->id});
  all.back().found.outcome.kind = unagreed.is_contested ? fault::mismatch : fault::departed;
}

/// Whether `mine` is a receive that its rank may yet cancel. One that it keeps testing counts as
/// such until the timeout.
bool may_be_cancelled(const wait_graph& graph, int rank, const posted_call& mine, seconds timeout) {
  if (mine.call.what != operation::recv || mine.call.on_device)
    return false;
  if (!graph.is_needed(rank, mine))
    return graph.is_free(rank) || graph.is_stuck(rank);
  const position& at = graph.at(rank);
  return graph.is_free(rank) && (at.state != activity::polling || at.waited < timeout);
}

void add_transfer_candidate(const wait_graph& graph, int rank, const posted_call& mine,
                            seconds timeout, std::vector<candidate>& all) {
  if (awaits_handler(mine.call.what)) {
    if (std::optional<finding> found = weigh_unanswered(graph, rank, mine))
      all.push_back({std::move(*found), mine.communicator});
  } else if (mine.standing == call_standing::mismatched) {
    const std::vector<posted_call>& theirs = graph.at(mine.call.peer).calls;
    auto other = std::ranges::find(theirs, mine.partner, &posted_call::serial);
    if (other != theirs.end())
      all.push_back({weigh_transfer(graph, rank, mine, &*other), mine.communicator});
  } else if (mine.standing == call_standing::open &&
             has_left(graph, mine.call.peer, mine.communicator) &&
             !may_be_cancelled(graph, rank, mine, timeout)) {
    all.push_back({weigh_transfer(graph, rank, mine, nullptr), mine.communicator});
    all.back().found.outcome.kind = fault::departed;
  }
}

/// Every mismatch and departure, the one that says most first: one that is decided and settled,
/// then those that are worth waiting for, and last a tie that no arrival can break.
std::vector<candidate> disagreements(const wait_graph& graph, seconds timeout) {
  std::vector<candidate> all;
  for (const auto& [id, unagreed] : graph.unagreed_calls())
    add_collective_candidate(graph, unagreed, all);
  // Of calls that stand alike between two ranks, only the first could be chosen.
  std::set<std::tuple<int, int, communicator_id, communicator_id, call_standing>> weighed;
  for (const blocked_call& each : graph.blocked_calls()) {
    auto [rank, call] = each.callers.front();
    std::tuple kind{rank, call->call.peer, call->communicator, call->inbox, call->standing};
    if (call->sequence != 0 || weighed.contains(kind))
      continue;
    std::size_t before = all.size();
    add_transfer_candidate(graph, rank, *call, timeout, all);
    if (all.size() != before)
      weighed.insert(kind);
  }
  if (std::optional<leftovers> left = find_leftovers(graph))
    all.push_back({std::move(left->found), left->communicator});
  std::ranges::stable_sort(all, {}, [](const candidate& each) {
    const verdict& outcome = each.found.outcome;
    return std::tuple{!outcome.is_decided, each.found.is_settled == !outcome.is_decided,
                      outcome.kind, outcome.suspects.size()};
  });
  return all;
}

/// Adds the histories of the suspects and of one rank from each other party.
verdict with_histories(const wait_graph& graph, verdict outcome) {
  constexpr std::size_t most_ranks = 16;
  std::vector<int> ranks;
  auto add = [&](int rank, std::size_t limit) {
    if (ranks.size() < limit && std::ranges::count(ranks, rank) == 0 && !graph.is_lost(rank) &&
        !graph.at(rank).is_silent)
      ranks.push_back(rank);
  };
  for (int rank : outcome.suspects)
    add(rank, most_ranks / 2);
  for (const dispute& where : outcome.disputes)
    for (const party& one : where.parties)
      add(one.ranks.front(), most_ranks);
  for (int rank = 0; rank < graph.size(); ++rank)
    add(rank, most_ranks);
  for (int rank : ascending(ranks))
    outcome.histories.push_back({rank, graph.at(rank).history});
  return outcome;
}

judgement deliver(const wait_graph& graph, verdict outcome, std::set<communicator_id> broken) {
  for (dispute& where : outcome.disputes)
    if (where.request.empty())
      where.request = graph.at(0).request;
  std::ranges::move(message_notes(graph.positions(), outcome.suspects),
                    std::back_inserter(outcome.disputes.front().notes));
  std::vector<int> silent = outcome.absent;
  std::erase_if(silent, [&](int rank) { return !graph.at(rank).is_silent; });
  if (!silent.empty())
    outcome.disputes.front().notes.push_back("no answer from the process of " + rank_list(silent));
  outcome.stacks = stacks_for(graph, outcome);
  return {std::make_shared<verdict>(with_histories(graph, std::move(outcome))), true,
          std::move(broken)};
}

bool is_any_free(const wait_graph& graph) {
  return std::ranges::any_of(std::views::iota(0, graph.size()),
                             [&](int rank) { return graph.is_free(rank); });
}

/// Whether to deliver `found` now. A member on its way could overturn it, and any rank on its way
/// could bring a dispute that narrows several suspects to one.
bool is_ripe(const wait_graph& graph, const finding& found, seconds adjourned, seconds patience) {
  if (!found.is_settled)
    return adjourned >= patience;
  return found.outcome.suspects.size() == 1 || adjourned >= grace::brief || !is_any_free(graph);
}

/// Such calls are carried out whether or not they agree, so their verdict is more urgent.
bool is_about_announced_calls(const finding& found) {
  return std::ranges::any_of(found.outcome.disputes.front().parties,
                             [](const party& one) { return one.call && one.call->announced; });
}

/// The verdict that has broken a communicator for only some members, or null.
std::shared_ptr<const verdict> half_ruled(const wait_graph& graph,
                                          const first_unagreed_call& unagreed) {
  std::shared_ptr<const verdict> cause;
  bool is_any_whole = false;
  for (const membership* part : unagreed.memberships) {
    if (part != nullptr && part->broken_by)
      cause = part->broken_by;
    else if (part != nullptr)
      is_any_whole = true;
  }
  return is_any_whole && !graph.is_shrink_communicator(unagreed.info->id) ? cause : nullptr;
}

judgement deliver_to_all_with(const wait_graph& graph, verdict outcome) {
  std::set<communicator_id> broken;
  for (const auto& [id, unagreed] : graph.unagreed_calls())
    for (int rank : unagreed.info->ranks)
      if (!graph.is_shrink_communicator(id) && std::ranges::binary_search(outcome.suspects, rank))
        broken.insert(id);
  broken.merge(half_ruled_communicators(graph));
  return deliver(graph, std::move(outcome), std::move(broken));
}

/// Names others than the `lost`, or besides them, where the fault may lie elsewhere.
void share_blame(const wait_graph& graph, const std::vector<int>& lost, verdict& outcome) {
  if (std::ranges::any_of(lost, [&](int rank) { return graph.at(rank).is_in_majority; })) {
    outcome.suspects.clear();
    for (int rank = 0; rank < graph.size(); ++rank)
      if (!graph.is_lost(rank))
        outcome.suspects.push_back(rank);
    outcome.headline = fmt::format("{} {} cut off from the majority", rank_list(outcome.suspects),
                                   outcome.suspects.size() == 1 ? "is" : "are");
    return;
  }
  for (int rank : lost)
    std::ranges::copy(graph.at(rank).other_end, std::back_inserter(outcome.suspects));
  outcome.suspects = ascending(std::move(outcome.suspects));
  outcome.is_decided = outcome.suspects == lost;
  if (!outcome.is_decided)
    outcome.headline = fmt::format("a path between {} has failed, and the job has given up {}",
                                   rank_list(outcome.suspects), rank_list(lost));
}

/// The verdict on the lost ranks that have had none; it has no suspects if there are none.
verdict loss_verdict(const wait_graph& graph) {
  std::vector<int> lost;
  std::vector<party> parties;
  for (int rank = 0; rank < graph.size(); ++rank) {
    const position& at = graph.at(rank);
    if (graph.is_lost(rank) && at.failed && !at.affected_by) {
      lost.push_back(rank);
      parties.push_back({{rank}, stance::lost, {}, at.failed->message});
    } else if (const wait_graph::need* own = graph.main_need(rank)) {
      parties.push_back({{rank}, stance::calling, own->call->call});
    }
  }
  verdict outcome{.kind = fault::lost, .suspects = lost, .disputes = {dispute{}}};
  if (std::ranges::all_of(lost, [&](int rank) { return graph.at(rank).has_given_up; }))
    outcome.kind = fault::failed;
  share_blame(graph, lost, outcome);
  outcome.disputes.front().parties = merged(std::move(parties));
  std::ranges::stable_partition(outcome.disputes.front().parties,
                                [](const party& one) { return one.where == stance::lost; });
  return outcome;
}

/// The ranks whose own calls `outcome` is about.
std::vector<int> callers_in(const verdict& outcome) {
  std::vector<int> ranks = outcome.suspects;
  for (const cycle_step& step : outcome.cycle)
    ranks.push_back(step.rank);
  for (const dispute& where : outcome.disputes)
    for (const party& one : where.parties)
      if (one.where == stance::calling)
        ranks.insert(ranks.end(), one.ranks.begin(), one.ranks.end());
  return ascending(std::move(ranks));
}

// Which member runs an operator is a matter of chance, and any of them may have given the bad
// input.
void suspect_givers_of_inputs(const snapshot& positions, verdict& outcome) {
  std::set<communicator_id> seen;
  std::vector<int> givers;
  for (int rank : outcome.suspects) {
    const position& at = positions[rank];
    for (const membership& each : at.memberships)
      if (at.failed && at.failed->inputs_from == each.info->id && seen.insert(each.info->id).second)
        givers.insert(givers.end(), each.info->ranks.begin(), each.info->ranks.end());
  }
  givers = ascending(std::move(givers));
  if (givers.size() < 2)
    return;
  outcome.is_decided = false;
  outcome.disputes.front().notes.push_back("the operator combines the inputs of " +
                                           rank_list(givers) + ", on whichever rank gets to it");
  std::erase_if(givers, [&](int rank) { return positions[rank].state == activity::lost; });
  givers.insert(givers.end(), outcome.suspects.begin(), outcome.suspects.end());
  outcome.suspects = ascending(std::move(givers));
}

} // namespace

std::set<communicator_id> half_ruled_communicators(const wait_graph& graph) {
  std::set<communicator_id> found;
  for (const auto& [id, unagreed] : graph.unagreed_calls())
    if (half_ruled(graph, unagreed))
      found.insert(id);
  return found;
}

judgement blame_exceptions(snapshot& positions, const wait_graph& graph, judgement decided) {
  if (!decided.is_new)
    return decided;
  fault kind = decided.outcome->kind;
  if (kind != fault::mismatch && kind != fault::departed && kind != fault::deadlock)
    return decided;
  bool has_any = false;
  for (int rank : callers_in(*decided.outcome)) {
    position& at = positions[rank];
    const wait_graph::need* stuck_in = graph.main_need(rank);
    if (!at.is_unwinding || at.affected_by || graph.is_free(rank) || stuck_in == nullptr)
      continue;
    at.failed =
        failure{.message = "an exception led it to " + describe_with_site(stuck_in->call->call) +
                           ", which the other ranks do not match",
                .is_provisional = true};
    has_any = true;
  }
  if (!has_any)
    return decided;
  verdict outcome = failure_verdict(positions);
  outcome.is_about_unwinding = true;
  judgement failed = deliver_to_all_with(graph, std::move(outcome));
  failed.communicators.merge(decided.communicators);
  return failed;
}

verdict failure_verdict(const snapshot& positions) {
  verdict outcome{.kind = fault::failed, .disputes = {dispute{}}};
  std::vector<party> parties;
  for (int rank = 0; rank < std::ssize(positions); ++rank) {
    const position& at = positions[rank];
    if (!at.failed || at.affected_by || at.state == activity::lost)
      continue;
    outcome.suspects.push_back(rank);
    outcome.cause = outcome.cause ? outcome.cause : at.failed->cause;
    parties.push_back({{rank}, stance::failed, {}, at.failed->message});
  }
  if (outcome.suspects.empty())
    return outcome;
  const position& first = positions[outcome.suspects.front()];
  outcome.disputes.front().request = first.request;
  if (const past_call* last = first.last_call())
    outcome.disputes.front().notes.push_back("last call of rank " +
                                             std::to_string(outcome.suspects.front()) + ": " +
                                             describe_with_site(last->call));
  outcome.disputes.front().parties = merged(std::move(parties));
  suspect_givers_of_inputs(positions, outcome);
  return outcome;
}

// The order is that of causes: a loss explains anything, an earlier verdict explains a failure, a
// failure explains a departure, and a rank that is stuck in any of those is not deadlocked or late.
judgement judge(const wait_graph& graph, seconds adjourned, seconds timeout) {
  if (verdict lost = loss_verdict(graph); !lost.suspects.empty())
    return adjourned < grace::loss ? judgement{.is_adjourned = true}
                                   : deliver_to_all_with(graph, std::move(lost));

  for (const auto& [id, unagreed] : graph.unagreed_calls())
    if (std::shared_ptr<const verdict> earlier = half_ruled(graph, unagreed))
      return {.outcome = std::move(earlier), .communicators = half_ruled_communicators(graph)};

  for (const blocked_call& each : graph.blocked_calls())
    if (std::shared_ptr<const verdict> earlier = inherited_by(graph, each))
      return {.outcome = std::move(earlier), .communicators = {each.communicator}};

  if (verdict failed = failure_verdict(graph.positions()); !failed.suspects.empty())
    return adjourned < grace::failure && is_any_free(graph)
               ? judgement{.is_adjourned = true}
               : deliver_to_all_with(graph, std::move(failed));

  std::vector<candidate> candidates = disagreements(graph, timeout);
  if (!candidates.empty()) {
    candidate& best = candidates.front();
    if (is_ripe(graph, best.found, adjourned,
                is_about_announced_calls(best.found) ? grace::brief : grace::disagreement))
      return deliver(graph, std::move(best.found.outcome), {best.communicator});
    return {.is_adjourned = true};
  }

  if (std::optional<finding> cycle = find_deadlock(graph)) {
    if (!is_ripe(graph, *cycle, adjourned, grace::brief))
      return {.is_adjourned = true};
    return deliver(graph, std::move(cycle->outcome), {});
  }

  if (std::optional<verdict> late = find_late(graph, timeout))
    return deliver(graph, std::move(*late), {});
  return {};
}

} // namespace actors::detail
