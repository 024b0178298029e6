#include "protocol/wait_graph.hpp"

#include "protocol/inboxes.hpp"

#include <algorithm>
#include <ranges>

namespace actors::detail {

namespace {

bool can_never_agree(const std::vector<const posted_call*>& calls) {
  const posted_call* first = nullptr;
  std::uint64_t optional = 0;
  for (const posted_call* each : calls) {
    if (each == nullptr)
      continue;
    if (std::uint64_t own = optional_fingerprint_of(*each); own != 0)
      if (std::uint64_t other = std::exchange(optional, own); other != 0 && other != own)
        return true;
    first = first != nullptr ? first : each;
    if (each->standing != call_standing::open || each->call.fingerprint != first->call.fingerprint)
      return true;
  }
  // Two ranks may carry out their part of an announced call while others have yet to come.
  bool is_announced = first != nullptr && first->call.announced;
  return (is_announced || std::ranges::count(calls, nullptr) == 0) &&
         !count_conflicts(calls).empty();
}

bool has_unlisted_call(const first_unagreed_call& unagreed) {
  for (std::size_t member = 0; member < unagreed.calls.size(); ++member)
    if (const membership* part = unagreed.memberships[member];
        part != nullptr && part->is_abridged && part->posted >= unagreed.sequence &&
        unagreed.calls[member] == nullptr)
      return true;
  return false;
}

std::uint64_t posted_by_all(const first_unagreed_call& unagreed) {
  return std::ranges::min(unagreed.memberships | std::views::transform([](const membership* part) {
                            return part != nullptr ? part->posted : 0;
                          }));
}

/// Takes the calls at `sequence`.
template <class Posted>
void move_to(first_unagreed_call& unagreed, std::uint64_t sequence, Posted& callers) {
  unagreed.sequence = sequence;
  unagreed.calls.clear();
  for (int rank : unagreed.info->ranks)
    unagreed.calls.push_back(callers[rank]);
  unagreed.has_unlisted_call = has_unlisted_call(unagreed);
  unagreed.is_contested = !unagreed.has_unlisted_call && can_never_agree(unagreed.calls);
}

bool has_signatures(const posted_call* made) {
  if (made == nullptr)
    return true;
  auto is_known = [](const auto& part) { return part.second.signature != 0; };
  const std::optional<announced_record>& details = made->call.announced;
  return details && std::ranges::all_of(details->given, is_known) &&
         std::ranges::all_of(details->taken, is_known);
}

bool differ_in_type(const call_record& giver, int from, const call_record& taker, int to) {
  return giver.announced && taker.announced &&
         giver.announced->given.at(to).signature != taker.announced->taken.at(from).signature;
}

/// How many of the ranks that it misses must be free for a call to be able to end.
std::size_t ranks_needed(const blocked_call& blocked) {
  std::size_t missing = blocked.missing.size();
  return blocked.may_end_early() ? std::min<std::size_t>(missing, 1) : missing;
}

const traffic* traffic_with(const position& from, int peer) {
  auto found = std::ranges::find(from.transfers, peer, &traffic::peer);
  return found == from.transfers.end() ? nullptr : &*found;
}

} // namespace

bool blocked_call::may_end_early() const {
  return std::ranges::any_of(callers, [](const auto& each) {
    return each.second->call.announced && !each.second->call.announced->needs_all_members;
  });
}

wait_graph::wait_graph(const snapshot& positions)
    : positions_(positions), need_of_(positions.size()), needs_(positions.size()),
      free_(positions.size()) {
  find_unagreed_calls();
  find_blocked_calls();
  find_free_ranks();
}

bool wait_graph::has_dropped(int rank, communicator_id communicator) const {
  return std::ranges::any_of(at(rank).memberships, [&](const membership& each) {
    return each.dropped && each.info->id == communicator;
  });
}

bool wait_graph::is_needed(int rank, const posted_call& transfer) const {
  auto found = need_of_[rank].find(transfer.serial);
  return found != need_of_[rank].end() && found->second.is_awaited;
}

const wait_graph::need* wait_graph::main_need(int rank) const {
  const std::vector<need>& all = needs_[rank];
  auto unmet =
      std::ranges::find_if(all, [&](const need& each) { return !closable_[each.blocked]; });
  if (unmet != all.end())
    return &*unmet;
  return all.empty() ? nullptr : &all.front();
}

// A collective that any member has completed was agreed by all, so the search starts after those.
// Only a rank's own failure or loss can hold one back after that.
void wait_graph::find_unagreed_calls() {
  std::map<communicator_id, std::unordered_map<int, const membership*>> memberships;
  std::map<collective_key, std::unordered_map<int, const posted_call*>> posted;
  for (int rank = 0; rank < size(); ++rank) {
    for (const membership& each : at(rank).memberships) {
      first_unagreed_call& unagreed = unagreed_calls_[each.info->id];
      unagreed.info = each.info.get();
      unagreed.sequence = std::max(unagreed.sequence, each.completed + 1);
      memberships[each.info->id][rank] = &each;
    }
  }
  for (auto& [id, unagreed] : unagreed_calls_)
    unagreed.has_lost_member =
        std::ranges::any_of(unagreed.info->ranks, [&](int rank) { return is_lost(rank); });
  for (int rank = 0; rank < size(); ++rank) {
    for (const posted_call& each : at(rank).calls) {
      if (each.sequence == 0)
        continue;
      posted[{each.communicator, each.sequence}][rank] = &each;
      first_unagreed_call& unagreed = unagreed_calls_.at(each.communicator);
      if (each.standing == call_standing::faulted || unagreed.has_lost_member)
        unagreed.sequence = std::min(unagreed.sequence, each.sequence);
    }
  }
  for (auto& [id, unagreed] : unagreed_calls_) {
    for (int rank : unagreed.info->ranks)
      unagreed.memberships.push_back(memberships[id][rank]);
    for (std::uint64_t sequence = unagreed.sequence;; ++sequence) {
      move_to(unagreed, sequence, posted[{id, sequence}]);
      if (unagreed.has_unlisted_call && sequence <= posted_by_all(unagreed))
        sequence = posted_by_all(unagreed);
      else if (unagreed.is_contested || std::ranges::count(unagreed.calls, nullptr) != 0)
        break;
    }
    // Announced calls are carried out without a member that lags, and may go wrong meanwhile.
    for (auto later = posted.upper_bound({id, unagreed.sequence});
         later != posted.end() && later->first.first == id && awaits_only_laggards(unagreed);
         ++later) {
      first_unagreed_call ahead = unagreed;
      move_to(ahead, later->first.second, later->second);
      if (ahead.is_contested)
        unagreed = std::move(ahead);
    }
  }
}

bool wait_graph::awaits_only_laggards(const first_unagreed_call& unagreed) const {
  bool is_announced = false;
  for (std::size_t member = 0; member < unagreed.calls.size(); ++member) {
    const membership* part = unagreed.memberships[member];
    if (const posted_call* call = unagreed.calls[member])
      is_announced = call->call.announced.has_value();
    else if (at(unagreed.info->ranks[member]).state == activity::returned ||
             (part != nullptr && part->dropped))
      return false;
  }
  return is_announced && !unagreed.is_contested;
}

void wait_graph::find_blocked_calls() {
  std::map<collective_key, std::size_t> collectives;
  auto blocked_collective = [&](const first_unagreed_call& unagreed, std::uint64_t sequence) {
    auto [entry, is_new] =
        collectives.try_emplace({unagreed.info->id, sequence}, blocked_calls_.size());
    if (is_new) {
      blocked_call made{.communicator = unagreed.info->id, .is_hopeless = unagreed.is_contested};
      for (std::size_t member = 0; member < unagreed.memberships.size(); ++member) {
        const membership* part = unagreed.memberships[member];
        if (part != nullptr && part->posted >= sequence)
          continue;
        made.missing.push_back(unagreed.info->ranks[member]);
        made.is_hopeless = made.is_hopeless || (part != nullptr && part->dropped);
      }
      blocked_calls_.push_back(std::move(made));
    }
    return entry->second;
  };
  auto blocked_transfer = [&](int rank, const posted_call& each) {
    blocked_call made{.communicator = each.communicator, .is_hopeless = true};
    if (each.standing == call_standing::open || is_lost(each.call.peer)) {
      made.missing = {each.call.peer};
      made.is_hopeless = awaits_handler(each.call.what)
                             ? has_dropped_inbox(positions_, rank, each.call.peer, each.inbox)
                             : has_dropped(each.call.peer, each.communicator);
    } else if (each.standing == call_standing::retracting) {
      made.is_hopeless = false;
    }
    blocked_calls_.push_back(std::move(made));
    return blocked_calls_.size() - 1;
  };
  auto is_under_way = [&](int rank, const posted_call& each) {
    return !is_lost(each.call.peer) &&
           (awaits_handler(each.call.what) ? is_being_answered(positions_, rank, each)
                                           : each.standing == call_standing::matched);
  };

  for (int rank = 0; rank < size(); ++rank) {
    for (const posted_call& each : at(rank).calls) {
      const first_unagreed_call& unagreed = unagreed_calls_.at(each.communicator);
      if (const posted_call* opening = opening_before(at(rank), each)) {
        if (opening->sequence >= unagreed.sequence)
          need_of_[rank][each.serial] = {blocked_collective(unagreed, opening->sequence), opening};
        continue;
      }
      if (each.sequence == 0 ? is_under_way(rank, each) : each.sequence < unagreed.sequence)
        continue;
      std::size_t index = each.sequence == 0 ? blocked_transfer(rank, each)
                                             : blocked_collective(unagreed, each.sequence);
      blocked_calls_[index].callers.emplace_back(rank, &each);
      // A receive that is being cancelled holds nobody up. It is listed so that a ruling can end
      // it.
      if (each.standing != call_standing::retracting || is_lost(each.call.peer))
        need_of_[rank][each.serial] = {index, &each};
    }
  }
}

// Freedom spreads from the running ranks: a blocked call is closable once all the ranks that it
// misses are free, and a waiting rank is free once all the blocked calls of one of its alternatives
// are closable.
void wait_graph::find_free_ranks() {
  struct alternative {
    int rank;
    std::size_t open_calls;
  };
  std::vector<alternative> alternatives;
  std::vector<std::vector<std::size_t>> alternatives_of_call(blocked_calls_.size());
  std::vector<int> newly_free;
  auto set_free = [&](int rank) {
    if (!free_[rank] && at(rank).state != activity::returned &&
        at(rank).state != activity::failed && !is_lost(rank)) {
      free_[rank] = true;
      newly_free.push_back(rank);
    }
  };

  for (int rank = 0; rank < size(); ++rank) {
    if (at(rank).state != activity::waiting)
      set_free(rank);
    for (const std::vector<call_serial>& serials : at(rank).awaited) {
      alternative each{rank, 0};
      for (call_serial serial : serials) {
        auto found = need_of_[rank].find(serial);
        if (found == need_of_[rank].end())
          continue;
        found->second.is_awaited = true;
        needs_[rank].push_back(found->second);
        alternatives_of_call[found->second.blocked].push_back(alternatives.size());
        ++each.open_calls;
      }
      alternatives.push_back(each);
      if (each.open_calls == 0)
        set_free(rank);
    }
  }

  std::vector<std::vector<std::size_t>> calls_missing(positions_.size());
  std::vector<std::size_t> still_missing;
  for (std::size_t index = 0; index < blocked_calls_.size(); ++index) {
    still_missing.push_back(ranks_needed(blocked_calls_[index]));
    for (int rank : blocked_calls_[index].missing)
      calls_missing[rank].push_back(index);
  }
  closable_.assign(blocked_calls_.size(), false);
  while (!newly_free.empty()) {
    int rank = newly_free.back();
    newly_free.pop_back();
    for (std::size_t index : calls_missing[rank]) {
      if (closable_[index] || --still_missing[index] != 0 || blocked_calls_[index].is_hopeless)
        continue;
      closable_[index] = true;
      for (std::size_t each : alternatives_of_call[index])
        if (--alternatives[each].open_calls == 0)
          set_free(alternatives[each].rank);
    }
  }
}

bool is_quiet(const snapshot& positions) {
  for (std::size_t rank = 0; rank < positions.size(); ++rank) {
    for (const posted_call& each : positions[rank].calls) {
      if (!is_transfer(each.call.what) || positions[each.call.peer].state == activity::lost ||
          positions[each.call.peer].is_silent)
        continue;
      const traffic* mine = traffic_with(positions[rank], each.call.peer);
      const traffic* theirs = traffic_with(positions[each.call.peer], static_cast<int>(rank));
      if ((mine != nullptr ? mine->received : 0) != (theirs != nullptr ? theirs->posted : 0))
        return false;
    }
  }
  return true;
}

std::vector<count_conflict> count_conflicts(const std::vector<const posted_call*>& calls) {
  auto count_in = [](const std::map<int, std::uint64_t>& parts, int member) {
    auto found = parts.find(member);
    return found == parts.end() ? 0 : found->second;
  };
  std::vector<count_conflict> conflicts;
  if (std::ranges::any_of(calls, [](const posted_call* each) {
        return each != nullptr && each->call.announced && each->call.announced->has_unknown_parts;
      }))
    return conflicts;
  bool are_typed = std::ranges::all_of(calls, has_signatures);
  for (int member = 0; member < static_cast<int>(calls.size()); ++member) {
    if (calls[member] == nullptr)
      continue;
    const call_record& own = calls[member]->call;
    for (auto [to, given] : own.gives) {
      if (calls[to] == nullptr)
        continue;
      std::uint64_t taken = count_in(calls[to]->call.takes, member);
      if (taken != given || (are_typed && differ_in_type(own, member, calls[to]->call, to)))
        conflicts.push_back({member, to, given, taken});
    }
    for (auto [from, taken] : own.takes)
      if (calls[from] != nullptr && count_in(calls[from]->call.gives, member) == 0)
        conflicts.push_back({from, member, 0, taken});
  }
  return conflicts;
}

} // namespace actors::detail
