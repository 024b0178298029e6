#include "supervision/loss_arbiter.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// How long a finding must stand, so that a proof or an exclusion that is on its way comes first.
constexpr seconds settling_time{0.15};

} // namespace

loss_arbiter::loss_arbiter(const supervision_settings& job, const placement& where,
                           const ring& layout, const std::vector<bool>& is_lost,
                           const link_watch& clock, term own)
    : settings_(job), where_(where), ring_(layout), is_lost_(is_lost), clock_(clock), term_(own),
      is_attached_(where.process_count()),
      awaited_(static_cast<int>(std::ranges::count(is_lost, false))) {}

bool loss_arbiter::attach(int process) {
  constexpr int few = 16;
  is_attached_[process] = true;
  return --awaited_ <= few;
}

void loss_arbiter::report(int from, const link_report& news) {
  if (news.state == link_state::good)
    links_.erase({from, news.process});
  else
    links_[{from, news.process}] = news.state;
}

void loss_arbiter::report(int from, const payload_trouble& news) {
  if (news.how == payload_trouble::over)
    complaints_.erase({from, news.process});
  else
    complaints_.insert_or_assign({from, news.process}, complaint{news, clock_.now()});
}

std::vector<int> loss_arbiter::missing() const {
  std::vector<int> processes;
  for (int process = 0; process < where_.process_count(); ++process)
    if (!is_attached_[process] && !is_lost_[process])
      processes.push_back(process);
  return processes;
}

link_state loss_arbiter::state_of(int from, int to) const {
  auto found = links_.find({from, to});
  return found != links_.end() ? found->second : link_state::good;
}

bool loss_arbiter::is_long_silent(int process) const {
  return std::ranges::any_of(ring_.neighbours_of(process), [&](int witness) {
    return state_of(witness, process) == link_state::silent;
  });
}

std::optional<exclusion> loss_arbiter::decide() {
  std::optional<exclusion> decided = decide_on_missing();
  return decided ? decided : decide_on_payloads();
}

loss_arbiter::evidence loss_arbiter::weigh(const std::vector<int>& absent) const {
  evidence found;
  for (int process : absent) {
    std::set<link_state> seen;
    for (int witness : ring_.neighbours_of(process))
      if (is_attached_[witness] && !is_lost_[witness])
        seen.insert(state_of(witness, process));
    if (!seen.empty() && *seen.begin() < link_state::timed_out)
      found.is_shut_in = false;
    else if (!seen.empty())
      found.shut_out.push_back(process);
    found.may_be_told = found.may_be_told || (!seen.empty() && *seen.begin() != link_state::broken);
    found.has_timed_out = found.has_timed_out || seen.contains(link_state::timed_out);
  }
  if (found.is_shut_in)
    found.shut_out = absent;
  return found;
}

std::optional<exclusion> loss_arbiter::decide_on_missing() {
  std::vector<int> absent = missing();
  auto [processes, is_shut_in, has_timed_out, may_be_told] = weigh(absent);
  std::map<int, seconds> shut_out;
  for (int process : processes)
    shut_out[process] = shut_out_since_.try_emplace(process, clock_.now()).first->second;
  shut_out_since_ = shut_out;

  auto has_stood = [&](seconds time) {
    return [=, this](const auto& each) { return clock_.now() - each.second >= time; };
  };
  // Processes that fell silent together time out up to a heartbeat apart.
  seconds hold =
      has_timed_out && !is_shut_in ? clock_.heartbeat() + 2 * settling_time : settling_time;
  if (is_shut_in && !may_be_told)
    hold = seconds{0};
  bool has_majority = has_majority_over(absent);
  if (!(is_shut_in || has_majority) || std::ranges::none_of(shut_out, has_stood(hold)))
    return std::nullopt;
  exclusion decided{{}, has_majority ? std::nullopt : std::optional{term_}};
  bool is_outvoted = has_timed_out && lead_over(absent) < 0;
  std::string doubt = has_majority || is_outvoted ? "" : "; or it is this side that is cut off";
  for (const auto& each : shut_out)
    if (is_shut_in || has_stood(settling_time)(each))
      decided.losses.push_back({.process = each.first,
                                .reason = reason_for(each.first) + doubt,
                                .is_in_majority = is_outvoted});
  return decided;
}

// Both ends are given time to be found dead, and to test their links, which says more.
std::optional<exclusion> loss_arbiter::decide_on_payloads() const {
  auto is_here = [&](int process) { return is_attached_[process] && !is_lost_[process]; };
  for (const auto& [ends, said] : complaints_) {
    auto [from, to] = ends;
    if (said.what.how != payload_trouble::failed || !is_here(from) || !is_here(to) ||
        clock_.now() - said.since < 2 * clock_.patience())
      continue;
    int lead = failed_paths_of(from) - failed_paths_of(to);
    if (lead != 0)
      return exclusion{{{lead > 0 ? from : to, said.what.text}}};
    if (!has_majority_over({to}))
      std::swap(from, to);
    return exclusion{{{.process = to, .reason = said.what.text, .other_end = from}}};
  }
  return std::nullopt;
}

int loss_arbiter::lead_over(const std::vector<int>& others) const {
  int lead = 0;
  for (int process = 0; process < where_.process_count(); ++process)
    if (!is_lost_[process])
      lead += where_.at(process).ranks * (std::ranges::binary_search(others, process) ? -1 : 1);
  return lead;
}

// The rule of `shrink`: an exact half needs the lowest rank.
bool loss_arbiter::has_majority_over(const std::vector<int>& others) const {
  auto lowest = static_cast<int>(std::ranges::find(is_lost_, false) - is_lost_.begin());
  int lead = lead_over(others);
  return lead > 0 || (lead == 0 && !std::ranges::binary_search(others, lowest));
}

std::string loss_arbiter::reason_for(int process) const {
  std::string reason = "its process can only be reached through others that are lost";
  for (int witness : ring_.neighbours_of(process)) {
    if (state_of(witness, process) == link_state::timed_out) {
      reason = "its process has not answered for " + duration_text(settings_.lost_after);
      auto about = std::ranges::find_if(
          complaints_, [&](const auto& each) { return each.first.second == process; });
      return about != complaints_.end() ? reason + "; " + about->second.what.text : reason;
    }
    if (state_of(witness, process) == link_state::broken)
      reason = "its process has died, or its connections were cut";
  }
  return reason;
}

// Paths to processes that are lost by now count, so that one bad host cannot wear down the rest.
int loss_arbiter::failed_paths_of(int process) const {
  std::set<int> peers;
  auto count = [&](path ends) {
    if (ends.first == process || ends.second == process)
      peers.insert(ends.first + ends.second - process);
  };
  for (const auto& [ends, said] : complaints_)
    count(ends);
  for (const auto& [ends, state] : links_)
    if (is_attached_[ends.second] && !is_lost_[ends.first] && !is_lost_[ends.second])
      count(ends);
  return static_cast<int>(peers.size());
}

} // namespace actors::detail
