#include "protocol/docket.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace actors::detail {

void docket::record(const std::shared_ptr<const verdict>& outcome) {
  if (std::ranges::count(verdicts_, outcome) == 0)
    verdicts_.push_back(outcome);
}

void docket::record(const regrouping& outcome) {
  if (std::ranges::count(regroupings_, outcome.meeting, &regrouping::meeting) == 0)
    regroupings_.push_back(outcome);
}

void docket::adopt(const snapshot& positions) {
  for (const position& at : positions) {
    for (const std::shared_ptr<const verdict>& each : at.verdicts)
      record(each);
    for (const regrouping& each : at.regroupings)
      record(each);
  }
}

std::shared_ptr<const verdict> docket::first_open() const {
  auto found = std::ranges::find_if(
      verdicts_, [&](const auto& each) { return !is_cured(regroupings_, each); });
  return found != verdicts_.end() ? *found : nullptr;
}

std::shared_ptr<const verdict> docket::loss_of(int rank) const {
  auto found = std::ranges::find_if(verdicts_, [&](const auto& each) {
    return each->kind == fault::lost && std::ranges::binary_search(each->suspects, rank);
  });
  if (found != verdicts_.end())
    return *found;
  const regrouping* recovery = recovery_without(rank);
  return recovery != nullptr ? recovery->cured.back() : nullptr;
}

const regrouping* docket::recovery_without(int rank) const {
  auto found = std::ranges::find_if(regroupings_, [&](const regrouping& each) {
    return !each.cured.empty() && std::ranges::binary_search(each.left_behind, rank);
  });
  return found != regroupings_.end() ? &*found : nullptr;
}

judgement docket::settle_meetings(const wait_graph& graph) const {
  for (const position& at : graph.positions()) {
    for (const posted_call& each : at.calls) {
      if (!graph.is_meeting(each.communicator))
        continue;
      auto earlier = std::ranges::find(regroupings_, each.communicator, &regrouping::meeting);
      if (earlier != regroupings_.end())
        return {.regrouped = *earlier};
      const frontier& meeting = graph.frontiers().at(each.communicator);
      if (meeting.sequence <= each.sequence)
        continue;
      if (std::shared_ptr<const verdict> refused = refusal(graph))
        return {.outcome = std::move(refused), .communicators = {each.communicator}};
      return {.regrouped = regroup(graph, meeting)};
    }
  }
  return {};
}

// Silent ranks may be alive beyond a split and be asking the same. Each side counts the other as
// silent, so at most one has the majority, or an exact half with the lowest rank.
std::shared_ptr<const verdict> docket::refusal(const wait_graph& graph) const {
  std::vector<int> here;
  std::vector<int> silent;
  for (int rank = 0; rank < graph.size(); ++rank) {
    if (!graph.is_lost(rank))
      here.push_back(rank);
    else if (!graph.at(rank).is_proven_dead &&
             std::ranges::none_of(regroupings_, [&](const regrouping& each) {
               return std::ranges::binary_search(each.written_off, rank);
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

regrouping docket::regroup(const wait_graph& graph, const frontier& meeting) const {
  regrouping outcome{.meeting = meeting.group->id, .ranks = meeting.group->ranks};
  for (int rank = 0; rank < graph.size(); ++rank)
    if (graph.is_lost(rank))
      outcome.written_off.push_back(rank);

  std::vector<int> before = graph.frontiers().at(meeting.group->shrinks).group->ranks;
  std::ranges::sort(before);
  std::ranges::copy_if(before, std::back_inserter(outcome.left_behind),
                       [&](int rank) { return graph.at(rank).has_ended; });
  for (const std::shared_ptr<const verdict>& each : verdicts_) {
    auto was_member = [&](int rank) { return std::ranges::binary_search(before, rank); };
    auto was_hit = [&](int rank) { return graph.at(rank).affected_by == each; };
    if (!each->is_cancellation() && (std::ranges::any_of(each->suspects, was_member) ||
                                     std::ranges::any_of(outcome.ranks, was_hit)))
      outcome.cured.push_back(each);
  }
  return outcome;
}

void narrow_meetings(snapshot& positions) {
  auto will_never_come = [&](int rank, communicator_id broken) {
    const position& at = positions[rank];
    return at.state == activity::lost || at.has_ended ||
           std::ranges::any_of(at.memberships, [&](const membership& each) {
             return each.dropped && each.group->id == broken;
           });
  };
  std::set<communicator_id> called;
  for (const position& at : positions)
    for (const posted_call& each : at.calls)
      if (each.call.what == operation::shrink)
        called.insert(each.communicator);
  std::map<communicator_id, std::shared_ptr<roster>> narrowed;
  for (position& at : positions) {
    for (membership& each : at.memberships) {
      communicator_id broken = each.group->shrinks;
      if (!called.contains(each.group->id))
        continue;
      std::shared_ptr<roster>& group = narrowed[each.group->id];
      if (!group) {
        group = std::make_shared<roster>(*each.group);
        std::erase_if(group->ranks, [&](int rank) {
          return will_never_come(rank, broken) &&
                 std::ranges::count(positions[rank].calls, group->id, &posted_call::communicator) ==
                     0;
        });
      }
      each.group = group;
    }
  }
}

} // namespace actors::detail
