#pragma once

#include "protocol/call_record.hpp"
#include "protocol/failure.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace actors::detail {

struct verdict;

using seconds = std::chrono::duration<double>;
using communicator_id = std::uint64_t;

/// A collective, by its communicator and its number there.
using collective_key = std::pair<communicator_id, std::uint64_t>;

/// Numbers one rank's calls, across all its communicators.
using call_serial = std::uint64_t;

/// What the members of a communicator have in common.
struct communicator_info {
  communicator_id id = 0;
  std::string name;
  /// The members' world ranks, in the communicator's order.
  std::vector<int> ranks;
  /// Set for a shrink communicator: the stand-in on which the members of this broken communicator
  /// make their `shrink` call. Only the supervisor completes that call.
  communicator_id shrinks = 0;
};

/// How far one rank has come on one communicator.
struct membership {
  std::shared_ptr<const communicator_info> info;
  /// Collectives are numbered from 1, and complete in order.
  std::uint64_t posted = 0;
  std::uint64_t completed = 0;
  /// The rank has let go of its last handle.
  bool dropped = false;
  /// The steps that its declared protocol still needs one of; empty if it may stop here.
  std::string owed = {};
  /// The verdict that has broken the communicator for this rank, if any.
  std::shared_ptr<const verdict> broken_by = {};
  /// The rank's position leaves out some of the announced calls that it is ahead by.
  bool is_abridged = false;
};

enum class call_standing : std::uint8_t {
  /// A collective in good order, or a send or receive whose other end has not been seen.
  open,
  /// A send or receive that agrees with its other end.
  matched,
  /// A send or receive that met its other end and differs from it.
  mismatched,
  /// A collective that the declared protocol does not allow here. It is never announced.
  off_script,
  /// A call that its rank failed in. It will not go on.
  faulted,
  /// A receive that is being cancelled. The peer's engine will answer, whatever its body does.
  retracting,
};

/// A call that a rank has posted and that is not complete.
struct posted_call {
  call_serial serial = 0;
  communicator_id communicator = 0;
  /// The number of a collective on its communicator; 0 for a send or receive.
  std::uint64_t sequence = 0;
  call_record call = {};
  call_standing standing = call_standing::open;
  /// For a mismatched call, the serial of the other end. For one that awaits a handler, what the
  /// peer's `answered` or `credited` must reach.
  call_serial partner = 0;
  /// For a call off script, the steps that were allowed. For a mismatched `ask`, the two types.
  std::string expected = {};
  /// For a call on an inbox.
  communicator_id inbox = 0;
};

/// A call in a rank's history.
struct past_call {
  communicator_id communicator = 0;
  std::string communicator_name = {};
  std::uint64_t sequence = 0;
  call_record call = {};
};

/// The announcements of sends and receives between a rank and one peer.
struct traffic {
  int peer = 0;
  std::uint64_t posted = 0;
  std::uint64_t received = 0;
};

/// What has passed between a rank and one peer through an inbox.
struct message_traffic {
  int peer = 0;
  /// By type, since the last `until_quiet`.
  std::vector<std::uint64_t> sent = {};
  std::vector<std::uint64_t> handled = {};
  /// The peer's asks that have had a reply, and the bytes that it has been told are handled.
  std::uint64_t answered = 0;
  std::uint64_t credited = 0;
};

/// How far one rank has come with one inbox. It forgets one that it drops while all is quiet.
struct inbox_position {
  communicator_id id = 0;
  /// The communicator that it was opened on.
  communicator_id parent = 0;
  std::string name = {};
  std::vector<std::string> types = {};
  std::vector<message_traffic> peers = {};
  /// How many times all has been quiet.
  std::uint64_t round = 0;
  /// For how long surveys have seen it handle nothing.
  seconds since_handled = seconds::max();
  /// All members have opened it.
  bool is_agreed = false;
  bool is_dropped = false;
  /// The rank is in a wait that handles its messages.
  bool is_served = false;
  /// A verdict explains any messages that are left.
  bool is_broken = false;
};

enum class activity : std::uint8_t {
  running,
  /// It tests a request again and again. It could stop doing so, so it is never deadlocked.
  polling,
  waiting,
  returned,
  failed,
  /// Its process is dead or cut off. The supervisor gives this position in its place.
  lost,
};

/// How a `shrink` has come out.
struct shrink_result {
  communicator_id shrink_communicator = 0;
  /// The members of the new communicator.
  std::vector<int> ranks = {};
  /// The job's ranks that were lost by then. They have no say in a later one.
  std::vector<int> written_off = {};
  /// The members that were left out because their bodies had ended. The job no longer needs them.
  std::vector<int> left_behind = {};
  /// The verdicts that the job has recovered from with it.
  std::vector<std::shared_ptr<const verdict>> recovered = {};
};

/// It names all survivors, and each of them keeps it, so it is shared.
using shared_shrink = std::shared_ptr<const shrink_result>;

/// Whether the job has recovered from `outcome` with one of `shrink_results`.
inline bool is_recovered(const std::vector<shared_shrink>& shrink_results,
                         const std::shared_ptr<const verdict>& outcome) {
  return std::ranges::any_of(shrink_results, [&](const shared_shrink& each) {
    return std::ranges::count(each->recovered, outcome) != 0;
  });
}

/// Where one rank stands.
struct position {
  activity state = activity::running;
  /// How many bodies it has begun, and whether the last has ended.
  std::uint64_t body = 0;
  bool has_ended = false;
  /// Whether it has made a call in that body.
  bool has_called = false;
  /// For a lost rank: its process is known to be gone, and not merely silent.
  bool is_proven_dead = false;
  /// For a lost rank: its process has left the job over a failure of its own.
  bool has_given_up = false;
  /// For a lost rank: it is in a majority that has fallen silent.
  bool is_in_majority = false;
  /// For a lost rank: the ranks at the other end of a failed path, where the fault may as well lie.
  std::vector<int> other_end = {};
  /// Its process is out of reach for now. The supervisor gives it as running, with no call.
  bool is_silent = false;
  std::vector<membership> memberships = {};
  std::vector<posted_call> calls = {};
  std::vector<traffic> transfers = {};
  std::vector<inbox_position> inboxes = {};
  /// It has dropped too many inboxes without an `until_quiet` to list them all.
  bool has_forgotten_inboxes = false;
  call_serial last_serial = 0;

  /// A wait ends when all the calls of any one of these sets are complete.
  std::vector<std::vector<call_serial>> awaited = {};
  /// The call of another library that one of its threads is in.
  std::optional<call_record> inside = {};
  /// It waits in a destructor that an exception runs.
  bool is_unwinding = false;
  /// Tells one wait from the next.
  std::uint64_t wait_id = 0;
  /// How long this wait has lasted, leaving out others' long phases.
  seconds waited{0};
  /// The time since its last long phase ended; zero during one.
  seconds since_phase = seconds::max();

  std::optional<failure> failed = {};
  /// The first verdict that named this rank or ended one of its calls.
  std::shared_ptr<const verdict> affected_by = {};
  /// Its latest calls, oldest first.
  std::vector<past_call> history = {};
  /// All that it has been told, oldest first, so that a successor of the supervisor can adopt it.
  std::vector<std::shared_ptr<const verdict>> verdicts = {};
  std::vector<shared_shrink> shrink_results = {};

  /// Where its body is, if that was asked for and can be told.
  call_stack stack = {};
  /// Its process, if the stack was asked for with `stack_request::always`.
  std::string host = {};
  int pid = 0;

  /// In a service: the type of the message that this rank alone is handling, and for how long.
  std::string_view task = {};
  seconds in_task{0};

  // The supervisor adds these while a client of a service waits for the ranks.

  /// The type of the client's request.
  std::string_view request = {};
  /// Whether the rank has begun on it.
  bool has_begun = true;
  /// How long no rank has begun, ended or made a call, leaving out long phases.
  seconds stalled{0};

  /// Its latest call, or null. One from an earlier request would only mislead.
  const past_call* last_call() const {
    return history.empty() || !task.empty() || (!request.empty() && !has_called) ? nullptr
                                                                                 : &history.back();
  }
};

/// The positions of all ranks, by world rank.
using snapshot = std::vector<position>;

} // namespace actors::detail
