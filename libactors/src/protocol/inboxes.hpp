#pragma once

#include "protocol/dispute.hpp"

namespace actors::detail {

// What positions say about messages.
//
// A handler makes no call on a communicator, so it cannot end any wait but that for its own reply
// or for room in its inbox. Messages in flight therefore free no rank, and need not be counted to
// prove a deadlock.

/// For a call that awaits a handler on an inbox that not all have opened yet: the first opening
/// that it has to wait for. Otherwise null.
const posted_call* opening_before(const position& at, const posted_call& call);

/// Whether a call that awaits a handler ends even if its peer stays where it is.
bool is_being_answered(const snapshot& positions, int rank, const posted_call& call);

/// Whether `peer` has dropped the inbox that `rank` knows as `id`.
bool has_dropped_inbox(const snapshot& positions, int rank, int peer, communicator_id id);

/// For each inbox, how long no rank has handled a message of it. A wait on it counts from then.
std::map<communicator_id, seconds> time_since_handled(const snapshot& positions);

/// The mismatch or departure, if any, in a blocked call that awaits a handler.
std::optional<finding> weigh_unanswered(const wait_graph& graph, int rank, const posted_call& call);

struct leftovers {
  finding found;
  communicator_id communicator;
};

/// Messages that can no longer be handled, and whose senders have not asked to wait for that.
std::optional<leftovers> find_leftovers(const wait_graph& graph);

/// Lines for a report, on the messages that `suspects` have not handled.
std::vector<std::string> message_notes(const snapshot& positions, const std::vector<int>& suspects);

} // namespace actors::detail
