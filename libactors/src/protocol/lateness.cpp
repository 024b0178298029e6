#include "protocol/lateness.hpp"

#include "protocol/dispute.hpp"
#include "protocol/inboxes.hpp"

#include <algorithm>
#include <numeric>

namespace actors::detail {

namespace {

struct chains {
  /// The ranks that wait for nobody, yet are waited for.
  std::vector<int> ends;
  /// The ranks that are waited for, and wait in turn.
  std::vector<int> links;
};

chains follow_chains(const wait_graph& graph, std::vector<int> waiters) {
  chains found;
  std::vector<bool> rank_seen(graph.size());
  std::vector<bool> call_seen(graph.blocked_calls().size());
  while (!waiters.empty()) {
    int waiter = waiters.back();
    waiters.pop_back();
    for (const wait_graph::need& need : graph.needs(waiter)) {
      if (call_seen[need.blocked])
        continue;
      call_seen[need.blocked] = true;
      for (int rank : graph.blocked_calls()[need.blocked].missing) {
        if (rank_seen[rank] || !graph.is_free(rank))
          continue;
        rank_seen[rank] = true;
        (graph.needs(rank).empty() ? found.ends : waiters).push_back(rank);
        if (!graph.needs(rank).empty())
          found.links.push_back(rank);
      }
    }
  }
  return found;
}

/// Those of `links` that are not just queued behind the rest; none, unless one of them polls.
std::vector<int> polling_ring(const wait_graph& graph, std::vector<int> links) {
  for (std::size_t before = 0; std::exchange(before, links.size()) != links.size();)
    links = follow_chains(graph, links).links;
  bool has_poller = std::ranges::any_of(
      links, [&](int rank) { return graph.at(rank).state == activity::polling; });
  return has_poller ? links : std::vector<int>{};
}

// A client waits for all ranks, also when none of them waits for another. A rank that has not begun
// may only lack the worker that a stuck one holds, so it is named only if no other can be.
std::optional<verdict> find_unfinished(const wait_graph& graph, seconds limit) {
  const snapshot& all = graph.positions();
  if (all.front().request.empty() || all.front().stalled < limit ||
      std::ranges::any_of(all, [](const position& at) { return at.affected_by != nullptr; }))
    return std::nullopt;
  bool is_any_busy = std::ranges::any_of(
      all, [](const position& at) { return !at.task.empty() || (at.has_begun && !at.has_ended); });
  verdict outcome{.kind = fault::timeout, .waited = all.front().stalled};
  dispute where{.request = std::string{all.front().request}};
  for (int rank = 0; rank < graph.size(); ++rank) {
    const position& at = graph.at(rank);
    bool is_running = at.state == activity::running || at.state == activity::polling;
    bool is_in_task = !at.task.empty();
    if (is_in_task ? at.in_task >= limit : is_running && at.has_begun == is_any_busy) {
      outcome.suspects.push_back(rank);
      where.request = is_in_task ? at.task : at.request;
    }
    where.parties.push_back(is_in_task ? party{{rank}, stance::absent}
                                       : whereabouts(graph, rank, 0));
  }
  where.parties = merged(std::move(where.parties));
  outcome.disputes.push_back(std::move(where));
  return outcome.suspects.empty() ? std::nullopt : std::optional{std::move(outcome)};
}

} // namespace

std::optional<verdict> find_late(const wait_graph& graph, seconds limit) {
  std::vector<seconds> since_phase = time_since_long_phase(graph);
  auto waited = [&](int rank) { return std::min(graph.at(rank).waited, since_phase[rank]); };
  std::vector<int> overdue;
  for (int rank = 0; rank < graph.size(); ++rank)
    // One that has returned may still wait for its announced calls to be agreed.
    if ((graph.is_free(rank) || graph.at(rank).state == activity::returned) &&
        !graph.needs(rank).empty() && waited(rank) >= limit)
      overdue.push_back(rank);

  // Ranks that test each other's requests in a ring leave the chains without an end.
  chains found = follow_chains(graph, overdue);
  verdict outcome{.kind = fault::timeout,
                  .suspects =
                      ascending(found.ends.empty() ? polling_ring(graph, found.links) : found.ends),
                  .is_decided = !found.ends.empty()};
  if (outcome.suspects.empty())
    return find_unfinished(graph, limit);

  int longest = *std::ranges::max_element(overdue, {}, waited);
  outcome.waited = waited(longest);
  const wait_graph::need& need = *graph.main_need(longest);
  const blocked_call& awaited = graph.blocked_calls()[need.blocked];
  dispute where{.communicator = graph.name_of(awaited.communicator),
                .sequence = need.call->sequence};
  std::vector<bool> is_listed(graph.size());
  for (auto [rank, call] : awaited.callers) {
    where.parties.push_back({{rank}, stance::calling, call->call});
    is_listed[rank] = true;
  }
  std::vector<int> away = awaited.missing;
  away.insert(away.end(), outcome.suspects.begin(), outcome.suspects.end());
  for (int rank : ascending(away)) {
    if (is_listed[rank])
      continue;
    const wait_graph::need* own = graph.main_need(rank);
    if (own != nullptr && !outcome.is_decided && own->call->communicator == awaited.communicator)
      where.parties.push_back({{rank}, stance::calling, own->call->call});
    else if (own != nullptr)
      where.parties.push_back({{rank},
                               stance::waiting_elsewhere,
                               own->call->call,
                               graph.name_of(own->call->communicator)});
    else
      where.parties.push_back(whereabouts(graph, rank, awaited.communicator));
  }
  where.parties = merged(std::move(where.parties));
  outcome.disputes.push_back(std::move(where));
  return outcome;
}

// Each phase is passed back along the chains, the most recent first, so that a rank takes the first
// one to reach it.
std::vector<seconds> time_since_long_phase(const wait_graph& graph) {
  std::vector<std::vector<std::size_t>> calls_missing(graph.size());
  std::vector<std::vector<int>> waiters(graph.blocked_calls().size());
  for (std::size_t index = 0; index < graph.blocked_calls().size(); ++index)
    for (int rank : graph.blocked_calls()[index].missing)
      calls_missing[rank].push_back(index);
  for (int rank = 0; rank < graph.size(); ++rank)
    for (const wait_graph::need& need : graph.needs(rank))
      waiters[need.blocked].push_back(rank);

  std::vector<int> sources(graph.size());
  std::iota(sources.begin(), sources.end(), 0);
  std::erase_if(sources, [&](int rank) { return graph.at(rank).since_phase == seconds::max(); });
  std::ranges::sort(sources, {}, [&](int rank) { return graph.at(rank).since_phase; });

  std::vector<seconds> since(graph.size(), seconds::max());
  for (int source : sources) {
    for (std::vector<int> reached{source}; !reached.empty();) {
      int rank = reached.back();
      reached.pop_back();
      for (std::size_t index : std::exchange(calls_missing[rank], {})) {
        for (int waiter : std::exchange(waiters[index], {})) {
          since[waiter] = std::min(since[waiter], graph.at(source).since_phase);
          reached.push_back(waiter);
        }
      }
    }
  }
  std::map<communicator_id, seconds> since_handled = time_since_handled(graph.positions());
  for (int rank = 0; rank < graph.size(); ++rank)
    for (const wait_graph::need& need : graph.needs(rank))
      if (auto found = since_handled.find(need.call->inbox); found != since_handled.end())
        since[rank] = std::min(since[rank], found->second);
  return since;
}

} // namespace actors::detail
