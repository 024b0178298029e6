#include "protocol/ruling.hpp"

namespace actors::detail {

namespace {

bool is_stalemate(const verdict& outcome) {
  return outcome.kind == fault::deadlock || outcome.kind == fault::timeout;
}

} // namespace

std::vector<ruling> rulings_for(const wait_graph& graph, const judgement& decided) {
  std::vector<ruling> rulings(graph.size(), {.outcome = decided.outcome});
  if (decided.shrunk)
    for (int rank : decided.shrunk->ranks)
      rulings[rank].shrunk = decided.shrunk;
  if (!decided.outcome)
    return rulings;

  std::vector<std::vector<communicator_id>> missed_on(graph.size());
  std::map<communicator_id, std::vector<const blocked_call*>> blocked_on;
  for (const blocked_call& each : graph.blocked_calls()) {
    blocked_on[each.communicator].push_back(&each);
    // A shrink communicator expects ranks that a verdict has hit. It is given up only if it is the
    // trouble.
    if (graph.is_shrink_communicator(each.communicator) &&
        !(decided.is_new && is_stalemate(*decided.outcome)))
      continue;
    for (int rank : each.missing)
      missed_on[rank].push_back(each.communicator);
  }

  std::vector<communicator_id> to_break(decided.communicators.begin(), decided.communicators.end());
  auto affect = [&](int rank) {
    if (!std::exchange(rulings[rank].is_affected, true))
      to_break.insert(to_break.end(), missed_on[rank].begin(), missed_on[rank].end());
  };
  if (decided.is_new)
    for (int rank : decided.outcome->suspects)
      affect(rank);

  std::set<communicator_id> broken;
  while (!to_break.empty()) {
    communicator_id id = to_break.back();
    to_break.pop_back();
    if (!broken.insert(id).second)
      continue;
    for (int rank : graph.unagreed_calls().at(id).info->ranks) {
      rulings[rank].broken.push_back(id);
      for (const posted_call& each : graph.at(rank).calls) {
        // A shrink does not complete by itself, even when all have come. Nor is a reply sure to
        // leave a broken inbox.
        if (each.communicator == id &&
            (graph.is_shrink_communicator(id) || awaits_handler(each.call.what)))
          rulings[rank].aborted.push_back(each.serial);
        if (each.communicator == id && awaits_handler(each.call.what))
          affect(rank);
      }
      // An inbox counts on a communicator of its own, which stands and falls with its parent.
      for (const inbox_position& each : graph.at(rank).inboxes)
        if ((each.id == id || each.parent == id) && graph.unagreed_calls().contains(each.id) &&
            graph.unagreed_calls().contains(each.parent))
          to_break.push_back(each.id == id ? each.parent : each.id);
    }
    for (const blocked_call* each : blocked_on[id]) {
      for (auto [rank, call] : each->callers) {
        rulings[rank].aborted.push_back(call->serial);
        affect(rank);
      }
    }
  }
  return rulings;
}

// A call that is under way with a silent rank does not count as blocked, so its caller looks late.
bool may_blame_silence(const wait_graph& graph, const verdict& outcome) {
  return std::ranges::any_of(graph.positions(), &position::is_silent) &&
         std::ranges::any_of(outcome.suspects, [&](int rank) {
           const position& at = graph.at(rank);
           return at.is_silent || (outcome.kind == fault::timeout && !at.calls.empty());
         });
}

// A silent rank may have posted any call. One that only such ranks are missing from may therefore
// be agreed and under way, and cannot be aborted unless another member already has.
bool depends_on_silent_ranks(const wait_graph& graph, const judgement& decided) {
  auto is_silent = [&](int rank) { return graph.at(rank).is_silent; };
  if (std::ranges::none_of(graph.positions(), &position::is_silent))
    return false;
  if (!decided.outcome)
    return decided.shrunk != nullptr;
  if (decided.is_new && may_blame_silence(graph, *decided.outcome))
    return true;
  std::vector<ruling> rulings = rulings_for(graph, decided);
  return std::ranges::any_of(graph.blocked_calls(), [&](const blocked_call& each) {
    auto [rank, call] = each.callers.front();
    const first_unagreed_call& unagreed = graph.unagreed_calls().at(each.communicator);
    bool has_any_left = each.callers.size() + each.missing.size() < unagreed.calls.size();
    bool is_doomed =
        unagreed.has_lost_member || (call->sequence != 0 && (each.is_hopeless || has_any_left));
    return !is_doomed && !each.missing.empty() && std::ranges::all_of(each.missing, is_silent) &&
           std::ranges::count(rulings[rank].aborted, call->serial) != 0;
  });
}

} // namespace actors::detail
