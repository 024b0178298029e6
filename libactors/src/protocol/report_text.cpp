#include "protocol/report.hpp"

#include "protocol/report_stacks.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace actors::detail {

namespace {

constexpr std::size_t most_parties = 8;
constexpr std::size_t most_cycle_steps = 6;
constexpr std::size_t most_lines = 22;
constexpr std::size_t screen_lines = 24;

/// Whether the ranks are only waited for by the client of a service.
bool is_about_request(const dispute& where) {
  return where.communicator.empty() && !where.request.empty();
}

std::string place_of(const dispute& where) {
  if (is_about_request(where))
    return "the request " + printable(where.request);
  for (const party& one : where.parties)
    if (one.where == stance::calling && one.call && awaits_handler(one.call->what))
      return "inbox " + in_quotes(one.call->label);
  return where.sequence == 0
             ? fmt::format("a send or receive on communicator {}", in_quotes(where.communicator))
             : fmt::format("call {} on communicator {}", where.sequence,
                           in_quotes(where.communicator));
}

/// For a time-out whose chain of waits has no end.
std::string ring_headline(const verdict& late) {
  const std::optional<call_record>& call = late.disputes.front().parties.front().call;
  return fmt::format(
      "{} {} for {}{}", rank_list(late.suspects),
      late.suspects.size() == 1 ? "has waited for itself" : "have waited for each other",
      duration_text(late.waited), call && call->announced ? "" : ", with requests tested in vain");
}

/// The suspects, if they have all left. Of a tie over announced calls, those that have.
std::vector<int> departed_suspects(const verdict& outcome) {
  std::vector<int> left;
  bool is_announced = false;
  for (const party& one : outcome.disputes.front().parties) {
    is_announced = is_announced || (one.call && one.call->announced);
    if (one.where == stance::returned || one.where == stance::dropped_communicator)
      std::ranges::set_intersection(one.ranks, outcome.suspects, std::back_inserter(left));
  }
  std::ranges::sort(left);
  bool tells = left == outcome.suspects || (is_announced && outcome.kind == fault::departed);
  return tells ? left : std::vector<int>{};
}

std::string headline(const verdict& outcome) {
  if (!outcome.headline.empty())
    return outcome.headline;
  std::string who = rank_list(outcome.suspects);
  bool is_one = outcome.suspects.size() == 1;
  const dispute& first = outcome.disputes.front();
  switch (outcome.kind) {
  case fault::failed:
    return who + " failed";
  case fault::lost:
    return who + (is_one ? " is lost" : " are lost");
  case fault::timeout:
    if (!outcome.is_decided)
      return ring_headline(outcome);
    if (is_about_request(first))
      return fmt::format("{} did not finish {} within {}", who, place_of(first),
                         duration_text(outcome.waited));
    return fmt::format("{} did not arrive within {} at {}", who, duration_text(outcome.waited),
                       place_of(first));
  case fault::deadlock:
    return fmt::format("deadlock: {} {} out of step", who, is_one ? "is" : "are");
  case fault::departed:
  case fault::mismatch:
    break;
  }
  if (std::vector<int> left = departed_suspects(outcome); !left.empty())
    return fmt::format("{} departed before {}", rank_list(left), place_of(first));
  return fmt::format("{} {} out of step at {}", who, is_one ? "is" : "are", place_of(first));
}

row row_of(const party& one) {
  std::string who = rank_list(one.ranks);
  std::string call = one.call ? describe(*one.call) : "";
  std::string site = one.call ? site_of(*one.call) : "";
  switch (one.where) {
  case stance::calling:
    return {who, call, site};
  case stance::waiting_elsewhere:
    return {who, fmt::format("waiting on {} in {}", in_quotes(one.detail), call), site};
  case stance::returned:
    return {who, "returned"};
  case stance::dropped_communicator:
    return {who, "dropped the communicator"};
  case stance::failed:
  case stance::lost:
    return {who, printable(one.detail)};
  case stance::absent:
    break;
  }
  if (!one.call)
    return {who, "still running, before any call"};
  return {who, (one.is_inside ? "in " : "still running, after ") + call, site};
}

/// The largest party and then the suspects are the last to be left out.
std::string party_lines(const dispute& where, const std::vector<int>& suspects,
                        std::string_view indent) {
  std::vector<const party*> shown;
  shown.reserve(where.parties.size());
  for (const party& one : where.parties)
    shown.push_back(&one);
  if (shown.size() > most_parties) {
    std::stable_partition(shown.begin() + 1, shown.end(), [&](const party* one) {
      return std::ranges::binary_search(suspects, one->ranks.front());
    });
    shown.resize(most_parties - 1);
  }
  std::vector<row> rows;
  rows.reserve(most_parties);
  for (const party* one : shown)
    rows.push_back(row_of(*one));
  if (shown.size() < where.parties.size())
    rows.push_back({fmt::format("and {} more positions", where.parties.size() - shown.size())});
  return columns(rows, indent);
}

std::string dispute_lines(const dispute& where, const std::vector<int>& suspects,
                          std::string_view indent) {
  std::string text = party_lines(where, suspects, indent);
  if (!where.differences.empty())
    text += fmt::format("{}they differ in: {}\n", indent, fmt::join(where.differences, ", "));
  for (const std::string& note : where.notes)
    text += fmt::format("{}{}\n", indent, note);
  return text;
}

std::string cycle_lines(const std::vector<cycle_step>& cycle) {
  std::vector<row> rows;
  for (std::size_t at = 0; at < std::min(cycle.size(), most_cycle_steps); ++at) {
    const cycle_step& step = cycle[at];
    rows.push_back(
        {fmt::format("rank {} waits for rank {}", step.rank, cycle[(at + 1) % cycle.size()].rank),
         fmt::format("in {} on {}", describe(step.call), in_quotes(step.communicator)),
         site_of(step.call)});
  }
  if (rows.size() < cycle.size())
    rows.push_back({fmt::format("and {} more waits lead back to rank {}",
                                cycle.size() - rows.size(), cycle.front().rank)});
  return "  the cycle:\n" + columns(rows, "    ");
}

std::size_t count_lines(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

/// The stacks, in the room that `text` leaves on a screen.
std::string stack_lines(const verdict& outcome, std::string_view text) {
  return parting_stacks_text(outcome.stacks,
                             screen_lines - std::min(screen_lines, count_lines(text)));
}

std::string deadlock_lines(const verdict& outcome) {
  std::string text = cycle_lines(outcome.cycle);
  for (const dispute& where : outcome.disputes) {
    // The cycle shows both ends of a send or receive.
    if (where.sequence == 0) {
      for (const std::string& note : where.notes)
        text += fmt::format("  {}\n", note);
      continue;
    }
    std::string lines = fmt::format("  at {}:\n{}", place_of(where),
                                    dispute_lines(where, outcome.suspects, "    "));
    if (count_lines(text) + count_lines(lines) >= most_lines)
      return text + "  and more, which the saved report lists\n";
    text += lines;
  }
  return text;
}

} // namespace

std::string report_text(const verdict& outcome) {
  if (outcome.is_cancellation())
    return "the group was cancelled";
  std::string text = headline(outcome) + "\n";
  text += outcome.kind == fault::deadlock
              ? deadlock_lines(outcome)
              : dispute_lines(outcome.disputes.front(), outcome.suspects, "  ");
  if (!outcome.disputes.empty()) {
    const dispute& first = outcome.disputes.front();
    if (!first.request.empty() && (outcome.kind != fault::timeout || !is_about_request(first)))
      text += fmt::format("  while handling the request {}\n", printable(first.request));
  }
  if (!outcome.is_decided)
    text += outcome.absent.empty()
                ? "  cannot tell which of them is wrong\n"
                : fmt::format("  cannot tell which of them is wrong while {} {} absent\n",
                              rank_list(outcome.absent), outcome.absent.size() == 1 ? "is" : "are");
  text += stack_lines(outcome, text);
  text.pop_back();
  return text;
}

std::string warning_text(const verdict& late) {
  const dispute& where = late.disputes.front();
  std::string headline = late.is_decided ? fmt::format("{} {} kept others waiting for {} at {}",
                                                       rank_list(late.suspects),
                                                       late.suspects.size() == 1 ? "has" : "have",
                                                       duration_text(late.waited), place_of(where))
                                         : ring_headline(late);
  std::string text = headline + "\n" + party_lines(where, late.suspects, "  ");
  return text + stack_lines(late, text + "\n") + "  the job goes on";
}

} // namespace actors::detail
