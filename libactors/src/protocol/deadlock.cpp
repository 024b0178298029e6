#include "protocol/deadlock.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <tuple>

namespace actors::detail {

namespace {

/// Nodes are the ranks and then the blocked calls. A stuck rank points at the blocked calls that it
/// needs, and a blocked call at the stuck ranks that it misses.
using edges = std::vector<std::vector<std::size_t>>;

edges edges_of(const wait_graph& graph) {
  auto ranks = static_cast<std::size_t>(graph.size());
  edges next(ranks + graph.blocked_calls().size());
  for (int rank = 0; rank < graph.size(); ++rank)
    if (graph.is_stuck(rank))
      for (const wait_graph::need& each : graph.needs(rank))
        next[rank].push_back(ranks + each.blocked);
  for (std::size_t index = 0; index < graph.blocked_calls().size(); ++index)
    for (int rank : graph.blocked_calls()[index].missing)
      if (graph.is_stuck(rank))
        next[ranks + index].push_back(rank);
  return next;
}

// Tarjan's algorithm, with its own stack because a chain can be as long as the job is large. It
// completes a component only after all that it leads to, so the first one with a cycle is a cause
// and not a queue behind one.
std::set<std::size_t> first_knot(const edges& next) {
  constexpr std::size_t unseen = 0;
  constexpr auto finished = static_cast<std::size_t>(-1);
  std::vector<std::size_t> order(next.size(), unseen);
  std::vector<std::size_t> low(next.size());
  std::vector<std::size_t> open;
  std::vector<std::pair<std::size_t, std::size_t>> path;
  std::size_t seen = 0;
  auto enter = [&](std::size_t node) {
    order[node] = low[node] = ++seen;
    open.push_back(node);
    path.emplace_back(node, 0);
  };
  for (std::size_t start = 0; start < next.size(); ++start) {
    if (order[start] == unseen)
      enter(start);
    while (!path.empty()) {
      auto [node, unagreed] = path.back();
      if (unagreed < next[node].size()) {
        ++path.back().second;
        if (std::size_t to = next[node][unagreed]; order[to] == unseen)
          enter(to);
        else
          low[node] = std::min(low[node], order[to]);
        continue;
      }
      path.pop_back();
      if (low[node] != order[node]) {
        low[path.back().first] = std::min(low[path.back().first], low[node]);
      } else if (open.back() != node) {
        return {std::ranges::find(open, node), open.end()};
      } else {
        open.pop_back();
        order[node] = finished;
      }
    }
  }
  return {};
}

/// The shortest way from `start` back to it.
std::vector<cycle_step> cycle_through(const wait_graph& graph, const edges& next, int start) {
  auto origin = static_cast<std::size_t>(start);
  std::map<std::size_t, std::size_t> came_from;
  for (std::deque<std::size_t> queue{origin}; !came_from.contains(origin); queue.pop_front())
    for (std::size_t to : next[queue.front()])
      if (came_from.try_emplace(to, queue.front()).second)
        queue.push_back(to);

  std::vector<cycle_step> steps;
  std::size_t node = origin;
  do {
    std::size_t gap_node = came_from.at(node);
    node = came_from.at(gap_node);
    auto rank = static_cast<int>(node);
    const posted_call& call =
        *std::ranges::find(graph.needs(rank), gap_node - graph.size(), &wait_graph::need::blocked)
             ->call;
    steps.push_back({rank, graph.name_of(call.communicator), call.call});
  } while (node != origin);
  std::ranges::reverse(steps);
  return steps;
}

std::optional<finding> find_crossed_tags(const wait_graph& graph, int a, int b) {
  // The first of b's sends to a, and of its receives from it, on each communicator.
  std::map<std::pair<communicator_id, bool>, const posted_call*> theirs;
  for (const wait_graph::need& each : graph.needs(b))
    if (const posted_call& y = *each.call; is_transfer(y.call.what) && y.call.peer == a)
      theirs.try_emplace({y.communicator, y.call.what == operation::send}, &y);
  for (const wait_graph::need& each : graph.needs(a)) {
    const posted_call& x = *each.call;
    auto other = theirs.find({x.communicator, x.call.what != operation::send});
    if (is_transfer(x.call.what) && x.call.peer == b && other != theirs.end())
      return weigh_transfer(graph, a, x, other->second);
  }
  return std::nullopt;
}

/// A caller that is still moving may have come only now, with all that a stuck one was waiting for.
bool may_be_about_to_end(const wait_graph& graph, const blocked_call& blocked) {
  return blocked.may_end_early() && !std::ranges::all_of(blocked.callers, [&](const auto& each) {
           return graph.is_stuck(each.first);
         });
}

} // namespace

std::optional<finding> find_deadlock(const wait_graph& graph) {
  edges next = edges_of(graph);
  std::set<std::size_t> knot = first_knot(next);
  if (knot.empty())
    return std::nullopt;
  auto first_blocked = knot.lower_bound(graph.size());
  std::vector<int> ranks(knot.begin(), first_blocked);
  if (ranks.size() == 2)
    if (std::optional<finding> crossed = find_crossed_tags(graph, ranks[0], ranks[1]))
      return crossed;

  finding found{{.kind = fault::deadlock}};
  verdict& outcome = found.outcome;
  std::set<communicator_id> weighed;
  constexpr int most_transfers_of_a_pair = 4;
  std::map<std::tuple<int, int, communicator_id>, int> transfers;
  for (auto node = first_blocked; node != knot.end(); ++node) {
    const blocked_call& each = graph.blocked_calls()[*node - graph.size()];
    auto [rank, call] = each.callers.front();
    if (call->sequence != 0 && !weighed.insert(each.communicator).second)
      continue;
    if (call->sequence == 0 &&
        ++transfers[{rank, call->call.peer, each.communicator}] > most_transfers_of_a_pair)
      continue;
    finding part = call->sequence != 0
                       ? weigh_collective(graph, graph.unagreed_calls().at(each.communicator))
                       : weigh_transfer(graph, rank, *call, nullptr);
    found.is_settled = found.is_settled && part.is_settled && !may_be_about_to_end(graph, each);
    outcome.is_decided = outcome.is_decided && part.outcome.is_decided;
    std::ranges::copy(part.outcome.suspects, std::back_inserter(outcome.suspects));
    std::ranges::copy(part.outcome.absent, std::back_inserter(outcome.absent));
    outcome.disputes.push_back(std::move(part.outcome.disputes.front()));
  }
  outcome.suspects = ascending(std::move(outcome.suspects));
  outcome.absent = ascending(std::move(outcome.absent));

  auto suspect = std::ranges::find_first_of(ranks, outcome.suspects);
  outcome.cycle = cycle_through(graph, next, suspect != ranks.end() ? *suspect : ranks.front());
  return found;
}

} // namespace actors::detail
