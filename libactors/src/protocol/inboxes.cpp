#include "protocol/inboxes.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

const inbox_position* inbox_at(const position& at, communicator_id id) {
  auto found = std::ranges::find(at.inboxes, id, &inbox_position::id);
  return found == at.inboxes.end() ? nullptr : &*found;
}

const message_traffic* messages_with(const inbox_position* inbox, int peer) {
  if (inbox == nullptr)
    return nullptr;
  auto found = std::ranges::find(inbox->peers, peer, &message_traffic::peer);
  return found == inbox->peers.end() ? nullptr : &*found;
}

/// Messages of one type that one rank has sent and another has not handled.
struct backlog {
  const inbox_position* inbox;
  int from;
  int to;
  std::size_t type;
  std::uint64_t count;
};

template <class IsWanted>
std::vector<backlog> backlogs(const snapshot& positions, IsWanted is_wanted) {
  std::vector<backlog> all;
  for (int from = 0; from < std::ssize(positions); ++from) {
    for (const inbox_position& inbox : positions[from].inboxes) {
      for (const message_traffic& out : inbox.peers) {
        if (inbox.is_broken || !is_wanted(inbox, from, out.peer))
          continue;
        const inbox_position* theirs = inbox_at(positions[out.peer], inbox.id);
        if (theirs == nullptr
                ? positions[out.peer].has_forgotten_inboxes
                : theirs->is_broken || theirs->types != inbox.types || theirs->round > inbox.round)
          continue;
        const message_traffic* in = theirs != nullptr && theirs->round == inbox.round
                                        ? messages_with(theirs, from)
                                        : nullptr;
        for (std::size_t type = 0; type < out.sent.size(); ++type)
          if (std::uint64_t handled = in != nullptr ? in->handled.at(type) : 0;
              out.sent[type] > handled)
            all.push_back({&inbox, from, out.peer, type, out.sent[type] - handled});
      }
    }
  }
  return all;
}

} // namespace

const posted_call* opening_before(const position& at, const posted_call& call) {
  const inbox_position* own = awaits_handler(call.call.what) ? inbox_at(at, call.inbox) : nullptr;
  if (own == nullptr || own->is_agreed)
    return nullptr;
  auto found = std::ranges::find_if(at.calls, [&](const posted_call& each) {
    return each.communicator == call.communicator && each.call.what == operation::open_inbox;
  });
  return found == at.calls.end() ? nullptr : &*found;
}

bool is_being_answered(const snapshot& positions, int rank, const posted_call& call) {
  const inbox_position* theirs = inbox_at(positions[call.call.peer], call.inbox);
  if (theirs == nullptr || call.standing != call_standing::open)
    return false;
  const message_traffic* in = messages_with(theirs, rank);
  return theirs->is_served ||
         (in != nullptr &&
          (call.call.what == operation::ask ? in->answered : in->credited) >= call.partner);
}

bool has_dropped_inbox(const snapshot& positions, int rank, int peer, communicator_id id) {
  if (const inbox_position* theirs = inbox_at(positions[peer], id))
    return theirs->is_dropped;
  const inbox_position* mine = inbox_at(positions[rank], id);
  return mine != nullptr && mine->is_agreed && !positions[peer].is_silent;
}

std::map<communicator_id, seconds> time_since_handled(const snapshot& positions) {
  std::map<communicator_id, seconds> since;
  for (const position& at : positions) {
    for (const inbox_position& each : at.inboxes) {
      seconds& least = since.try_emplace(each.id, each.since_handled).first->second;
      least = std::min(least, each.since_handled);
    }
  }
  return since;
}

std::optional<finding> weigh_unanswered(const wait_graph& graph, int rank,
                                        const posted_call& call) {
  int peer = call.call.peer;
  const position& other = graph.at(peer);
  bool is_mismatched = call.standing == call_standing::mismatched;
  bool has_dropped = has_dropped_inbox(graph.positions(), rank, peer, call.inbox);
  if (!is_mismatched && !has_dropped && other.state != activity::returned)
    return std::nullopt;

  finding found = weigh_transfer(graph, rank, call, nullptr);
  dispute& where = found.outcome.disputes.front();
  found.outcome.kind = is_mismatched ? fault::mismatch : fault::departed;
  // An exception drops an inbox on its way out.
  found.is_settled = is_mismatched || other.state != activity::running;
  std::string_view trouble = "does not handle";
  if (is_mismatched) {
    trouble = "has another type of reply for";
    where.differences = {"reply type"};
    where.notes.push_back(call.expected);
  } else if (has_dropped) {
    trouble = "has dropped its inbox, and does not handle";
  }
  found.outcome.headline =
      fmt::format("rank {} {} the {} from rank {}", peer, trouble, call.call.type, rank);
  return found;
}

// A sender that still has the inbox may be on its way to until_quiet, where the others outvote a
// rank that stays away. Otherwise either end may be wrong.
std::optional<leftovers> find_leftovers(const wait_graph& graph) {
  std::vector<backlog> left =
      backlogs(graph.positions(), [&](const inbox_position& inbox, int from, int to) {
        return (inbox.is_dropped || graph.at(from).state == activity::returned) &&
               !graph.at(from).affected_by && !graph.at(to).affected_by &&
               has_dropped_inbox(graph.positions(), from, to, inbox.id);
      });
  if (left.empty())
    return std::nullopt;
  const inbox_position& inbox = *left.front().inbox;
  std::vector<int> ends;
  for (const backlog& each : left)
    if (each.inbox->id == inbox.id)
      ends.insert(ends.end(), {each.from, each.to});

  finding found{{.kind = fault::departed, .suspects = ascending(std::move(ends))}};
  dispute where{.communicator = graph.name_of(inbox.parent)};
  for (int rank : found.outcome.suspects) {
    where.parties.push_back(whereabouts(graph, rank, inbox.parent));
    found.is_settled = found.is_settled && graph.at(rank).state != activity::running;
  }
  where.parties = merged(std::move(where.parties));
  found.outcome.is_decided = found.outcome.suspects.size() == 1;
  found.outcome.disputes.push_back(std::move(where));
  found.outcome.headline = fmt::format(
      "inbox {} was dropped with messages left; is an until_quiet missing?", in_quotes(inbox.name));
  return leftovers{std::move(found), inbox.parent};
}

std::vector<std::string> message_notes(const snapshot& positions,
                                       const std::vector<int>& suspects) {
  constexpr std::size_t most_lines = 4;
  std::vector<backlog> all =
      backlogs(positions, [&](const inbox_position& /*inbox*/, int /*from*/, int to) {
        return std::ranges::binary_search(suspects, to);
      });
  std::vector<std::string> notes;
  for (const backlog& each : std::span{all}.first(std::min(all.size(), most_lines)))
    notes.push_back(fmt::format(
        "rank {} {} {} {} from rank {} in inbox {}", each.to,
        positions[each.to].state == activity::lost ? "was sent" : "has not handled", each.count,
        each.inbox->types.at(each.type), each.from, in_quotes(each.inbox->name)));
  if (all.size() > most_lines)
    notes.push_back(fmt::format("and {} more such backlogs", all.size() - most_lines));
  return notes;
}

} // namespace actors::detail
