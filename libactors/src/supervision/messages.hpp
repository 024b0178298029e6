#pragma once

// The protocol of supervision. Each struct is one typed CAF message; the lists at the end say who
// takes which. Messages from one sender to one recipient arrive in order.
//
// Each process has an owner, which is the caller of `run`, a group or a service; a supervisor; and
// its ranks. One supervisor is the leader, which judges for all; overlay.hpp says which. What
// goes between a rank and the leader passes through the rank's own supervisor, and on the way up
// that sets `body` to the number of the body that its process is in.

#include "protocol/ruling.hpp"
#include "protocol/wait_account.hpp"

#include <variant>

namespace actors::detail {

class body;

// ---- A body, from its start to its end ----

/// Owner to supervisor: have this process's ranks run their body number `number`.
struct run_body {
  std::uint64_t number = 0;
  body* work = nullptr;
  /// In a service, the type of the request. The text must last as long as the job.
  std::string_view request = {};
};

/// Supervisor to rank. A rank that has had it before only repeats its `body_ended`, if it has one.
struct start_body {
  std::uint64_t number = 0;
  body* work = nullptr;
};

/// Rank to leader.
struct body_ended {
  std::uint64_t body = 0;
  int rank = 0;
  /// What it threw, unless that was a verdict.
  std::optional<failure> thrown = {};
  /// Whether it has ended under a verdict, and so will not recover from it.
  bool has_given_up = false;
  /// Whether its position calls for a verdict even if nobody waits for it.
  bool needs_judgement = false;
};

/// Supervisor to leader, just before the end of its last rank's body.
struct wait_report {
  wait_accounts accounts;
};

/// From the leader, and repeated by each supervisor to its neighbours: how a body has ended.
struct body_concluded {
  std::uint64_t body = 0;
  /// Null if all went well, or the job has recovered.
  std::shared_ptr<const verdict> outcome = {};
  /// Or on all but some stragglers, which the job does not wait for any longer.
  bool leaves_stragglers = false;
};

// ---- A verdict ----

/// Rank to leader: it has seen something wrong.
struct survey_request {
  std::uint64_t body = 0;
  /// An earlier round has left ranks frozen.
  bool needs_thaw = false;
};

/// Watchdog to leader: time has passed.
struct tick {
  std::uint64_t body = 0;
  /// Whether some rank has been in one call for a while.
  bool has_stall = false;
};

/// When a rank is to give its stack with its position.
enum class stack_request : std::uint8_t {
  none,
  /// None, but the sites of announced calls, which take symbols too.
  sites_only,
  if_waiting,
  /// A running body is interrupted for it, if the job has signal handlers.
  always,
};

/// Leader to rank, which gives a `position_reply` and goes on. A reply repeats the round, which
/// tells it from replies to questions that were given up.
struct query_position {
  int rank = 0;
  std::uint64_t round = 0;
  stack_request stack = stack_request::none;
};

/// The same, but the rank also holds back new calls until its next ruling, so its position stays
/// true.
struct freeze {
  int rank = 0;
  std::uint64_t round = 0;
  bool with_history = false;
  stack_request stack = stack_request::none;
};

struct position_reply {
  int rank = 0;
  std::uint64_t round = 0;
  position where = {};
};

/// Leader to rank, which answers `ruling_applied`.
struct apply_ruling {
  int rank = 0;
  std::uint64_t round = 0;
  ruling decision = {};
};

struct ruling_applied {
  int rank = 0;
  std::uint64_t round = 0;
};

/// Owner to leader: end every call, now and later.
struct cancel_job {
  std::uint64_t body = 0;
};

// ---- Processes that fail ----

/// A process is out of the job, for good.
struct process_lost {
  int process = 0;
  std::string reason = {};
  /// It is gone, and not merely out of reach.
  bool is_proven = false;
  /// It says so itself, after `give_up`.
  bool has_given_up = false;
  /// It is in a majority that has fallen silent, so this side is more likely the one at fault.
  bool is_in_majority = false;
  /// The other end of the path that has failed, if the fault may as well lie there.
  std::optional<int> other_end = {};
};

/// Owner to supervisor: a part of the library has failed here, and any message may have been lost.
/// The process leaves the job, and ends its own ranks' calls with `outcome`.
struct give_up {
  std::shared_ptr<const verdict> outcome;
  std::string reason = {};
};

/// Supervisor to rank, after `give_up`: end every call that no peer can touch, and all later ones.
struct abort_calls {
  std::shared_ptr<const verdict> cause;
};

// ---- `actors status` ----

/// To the leader, which answers the supervisor of `process`.
struct status_request {
  std::uint64_t body = 0;
  int process = 0;
  bool with_stacks = false;
};

struct status_reply {
  std::string text;
  bool with_stacks = false;
};

// ---- Who takes which ----

/// What a supervisor sends to a rank of its own process.
using rank_order = std::variant<start_body, query_position, freeze, apply_ruling, abort_calls>;

/// What goes between it and the leader.
using peer_message = std::variant<body_ended, wait_report, survey_request, tick, query_position,
                                  freeze, position_reply, apply_ruling, ruling_applied, cancel_job,
                                  status_request, status_reply>;

// ---- The links between neighbours, for overlay.hpp ----

/// Who leads, and since which rebuilding of the tree.
struct term {
  static constexpr int nobody = -1;

  std::uint64_t epoch = 0;
  int leader = 0;

  bool operator==(const term&) const = default;
};

/// It is answered by a `pong` with the same padding.
struct ping {
  std::string padding = {};
};

struct pong {
  std::string padding = {};
};

/// The sender has closed the link, and will say no more on it but an `exclusion`.
struct parting {};

/// The sender is in that term, and the recipient may become its child.
struct claim {
  term of;
};

enum class link_state : std::uint8_t {
  good,
  /// A ping is overdue, so the link carries no messages for now.
  late,
  /// For long enough to warn of it.
  silent,
  /// The rest are final: silent for too long, closed on purpose, or with no connection left.
  timed_out,
  parted,
  broken,
};

/// To the leader: how the sender's link to `process` is.
struct link_report {
  int process = 0;
  link_state state = link_state::good;
};

/// To a supervisor, and on to the leader: payloads from its process do not reach `process`, or do
/// again.
struct payload_trouble {
  enum stage : std::uint8_t { over, stalled, failed };

  int process = 0;
  stage how = failed;
  /// What has happened, as in "payloads from process 0 to process 2 have not moved for 3 s".
  std::string text = {};
};

/// To the leader, first of all in a term, with all that the sender has to report.
struct attachment {
  std::vector<link_report> links = {};
  std::vector<payload_trouble> troubles = {};
};

/// From the leader: find out which of your links carry large packets.
struct test_links {};

/// On its way up the tree from `process`, or down the tree to it.
struct relayed {
  term in;
  int process = 0;
  std::variant<peer_message, attachment, link_report, payload_trouble, test_links> content;
};

/// Each process repeats it to its neighbours, before anything that follows from it.
struct exclusion {
  std::vector<process_lost> losses;
  /// Set if a minority has given up on all the rest. It then binds only those in that term.
  std::optional<term> by_minority = {};
};

using link_message = std::variant<ping, pong, parting, claim, relayed, exclusion, body_concluded>;

/// To a supervisor: the connection to a neighbour has ended.
struct link_ended {
  int process = 0;
  /// How that process has ended, if there is proof that it has.
  std::optional<std::string> fate = {};
};

/// To a supervisor, ten times a second.
struct check_links {};

/// `Variant` with more alternatives.
template <class Variant, class... More>
struct extended;

template <class... Kinds, class... More>
struct extended<std::variant<Kinds...>, More...> {
  using type = std::variant<Kinds..., More...>;
};

/// What a supervisor hears of its neighbours, from them or from its own process.
using link_news = std::variant<link_message, link_ended, payload_trouble, check_links>;

/// All that it receives, each with the number of the process that it comes from.
using supervisor_message = extended<peer_message, run_body, give_up, link_news>::type;

/// The same message as one of a longer list.
template <class Wider, class... Kinds>
Wider widen(std::variant<Kinds...> message) {
  return std::visit([](auto& each) { return Wider{std::move(each)}; }, message);
}

} // namespace actors::detail
