#include "protocol/verdict_log.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace actors::detail {

void verdict_log::record(const std::shared_ptr<const verdict>& outcome) {
  if (std::ranges::count(verdicts_, outcome) == 0)
    verdicts_.push_back(outcome);
}

void verdict_log::record(const shared_shrink& outcome) {
  if (std::ranges::count(shrink_results_, outcome->shrink_communicator,
                         &shrink_result::shrink_communicator) == 0)
    shrink_results_.push_back(outcome);
}

void verdict_log::adopt(const snapshot& positions) {
  for (const position& at : positions) {
    for (const std::shared_ptr<const verdict>& each : at.verdicts)
      record(each);
    for (const shared_shrink& each : at.shrink_results)
      record(each);
  }
}

std::shared_ptr<const verdict> verdict_log::first_open() const {
  auto found = std::ranges::find_if(
      verdicts_, [&](const auto& each) { return !is_recovered(shrink_results_, each); });
  return found != verdicts_.end() ? *found : nullptr;
}

std::shared_ptr<const verdict> verdict_log::loss_of(int rank) const {
  auto found = std::ranges::find_if(verdicts_, [&](const auto& each) {
    return !each->disputes.empty() &&
           std::ranges::any_of(each->disputes.front().parties, [&](const party& one) {
             return one.where == stance::lost && std::ranges::binary_search(one.ranks, rank);
           });
  });
  if (found != verdicts_.end())
    return *found;
  const shrink_result* recovery = recovery_without(rank);
  return recovery != nullptr ? recovery->recovered.back() : nullptr;
}

const shrink_result* verdict_log::recovery_without(int rank) const {
  auto found = std::ranges::find_if(shrink_results_, [&](const shared_shrink& each) {
    return !each->recovered.empty() && std::ranges::binary_search(each->left_behind, rank);
  });
  return found != shrink_results_.end() ? found->get() : nullptr;
}

judgement verdict_log::settle_shrinks(const wait_graph& graph) const {
  for (const position& at : graph.positions()) {
    for (const posted_call& each : at.calls) {
      if (!graph.is_shrink_communicator(each.communicator))
        continue;
      auto earlier = std::ranges::find(shrink_results_, each.communicator,
                                       &shrink_result::shrink_communicator);
      if (earlier != shrink_results_.end())
        return {.shrunk = *earlier};
      const first_unagreed_call& shrink_communicator = graph.unagreed_calls().at(each.communicator);
      if (shrink_communicator.sequence <= each.sequence)
        continue;
      if (std::shared_ptr<const verdict> refused = refusal(graph))
        return {.outcome = std::move(refused), .communicators = {each.communicator}};
      return {.shrunk =
                  std::make_shared<shrink_result>(complete_shrink(graph, shrink_communicator))};
    }
  }
  return {};
}

// Silent ranks may be alive beyond a split and be asking the same. Each side counts the other as
// silent, so at most one has the majority, or an exact half with the lowest rank.
std::shared_ptr<const verdict> verdict_log::refusal(const wait_graph& graph) const {
  std::vector<int> here;
  std::vector<int> silent;
  for (int rank = 0; rank < graph.size(); ++rank) {
    if (!graph.is_lost(rank))
      here.push_back(rank);
    else if (!graph.at(rank).is_proven_dead &&
             std::ranges::none_of(shrink_results_, [&](const shared_shrink& each) {
               return std::ranges::binary_search(each->written_off, rank);
             }))
      silent.push_back(rank);
  }
  if (here.size() > silent.size() || (here.size() == silent.size() && here[0] < silent[0]))
    return nullptr;
  auto refused = std::make_shared<verdict>(*graph.at(silent.front()).affected_by);
  refused->disputes.front().notes.push_back(
      fmt::format("shrink is refused to {}: {} may be carrying on beyond a network split",
                  rank_list(here), rank_list(silent)));
  return refused;
}

shrink_result verdict_log::complete_shrink(const wait_graph& graph,
                                           const first_unagreed_call& shrink_communicator) const {
  shrink_result outcome{.shrink_communicator = shrink_communicator.info->id,
                        .ranks = shrink_communicator.info->ranks};
  for (int rank = 0; rank < graph.size(); ++rank)
    if (graph.is_lost(rank))
      outcome.written_off.push_back(rank);

  std::vector<int> before =
      graph.unagreed_calls().at(shrink_communicator.info->shrinks).info->ranks;
  std::ranges::sort(before);
  std::ranges::copy_if(before, std::back_inserter(outcome.left_behind),
                       [&](int rank) { return graph.at(rank).has_ended; });
  for (const std::shared_ptr<const verdict>& each : verdicts_) {
    auto was_member = [&](int rank) { return std::ranges::binary_search(before, rank); };
    auto was_hit = [&](int rank) { return graph.at(rank).affected_by == each; };
    if (!each->is_cancellation() && (std::ranges::any_of(each->suspects, was_member) ||
                                     std::ranges::any_of(outcome.ranks, was_hit)))
      outcome.recovered.push_back(each);
  }
  return outcome;
}

void narrow_shrinks(snapshot& positions) {
  auto will_never_come = [&](int rank, communicator_id broken) {
    const position& at = positions[rank];
    return at.state == activity::lost || at.has_ended ||
           std::ranges::any_of(at.memberships, [&](const membership& each) {
             return each.dropped && each.info->id == broken;
           });
  };
  std::set<communicator_id> called;
  for (const position& at : positions)
    for (const posted_call& each : at.calls)
      if (each.call.what == operation::shrink)
        called.insert(each.communicator);
  std::map<communicator_id, std::shared_ptr<communicator_info>> narrowed;
  for (position& at : positions) {
    for (membership& each : at.memberships) {
      communicator_id broken = each.info->shrinks;
      if (!called.contains(each.info->id))
        continue;
      std::shared_ptr<communicator_info>& info = narrowed[each.info->id];
      if (!info) {
        info = std::make_shared<communicator_info>(*each.info);
        std::erase_if(info->ranks, [&](int rank) {
          return will_never_come(rank, broken) &&
                 std::ranges::count(positions[rank].calls, info->id, &posted_call::communicator) ==
                     0;
        });
      }
      each.info = info;
    }
  }
}

} // namespace actors::detail
