#pragma once

// The protocol of supervision. Each struct is one typed CAF message; the lists at the end say who
// takes which. Messages from one sender to one recipient arrive in order.
//
// Each process has an owner, which is the caller of `run`, a group or a service; a supervisor; and
// its ranks. The supervisor of the lowest living process is the leader, which judges for all. What
// goes between a rank and the leader passes through the rank's own supervisor, and on the way up
// that sets `body` to the number of the body that its process is in.

#include "protocol/ruling.hpp"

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

/// Leader to all supervisors, each of which repeats it to all: how a body has ended on all ranks.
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

/// To a supervisor, about another process: it has not been heard for `length`, or is heard again if
/// that is zero.
struct process_silent {
  int process = 0;
  seconds length{0};
};

/// To a supervisor: payloads from its process do not reach `process`, or do again.
struct payload_trouble {
  enum stage : std::uint8_t { over, stalled, failed };

  int process = 0;
  stage how = failed;
  /// What has happened, as in "payloads from process 0 to process 2 have not moved for 3 s".
  std::string text = {};
};

/// To a supervisor, which repeats it to all: a process is out of the job, for good.
struct process_lost {
  int process = 0;
  std::string reason = {};
  /// It is gone, and not merely silent.
  bool is_proven = false;
  /// It says so itself, after `give_up`.
  bool has_given_up = false;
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
};

// ---- Who takes which ----

/// What a supervisor sends to a rank of its own process.
using rank_order = std::variant<start_body, query_position, freeze, apply_ruling, abort_calls>;

/// What it sends to the supervisor of another process.
using peer_message = std::variant<body_ended, body_concluded, survey_request, tick, query_position,
                                  freeze, position_reply, apply_ruling, ruling_applied, cancel_job,
                                  process_lost, status_request, status_reply>;

/// `Variant` with more alternatives.
template <class Variant, class... More>
struct extended;

template <class... Kinds, class... More>
struct extended<std::variant<Kinds...>, More...> {
  using type = std::variant<Kinds..., More...>;
};

/// What it receives, each with the number of the process that it comes from.
using supervisor_message = extended<peer_message, run_body, process_silent, give_up>::type;

/// The same message as one of a longer list.
template <class Wider, class... Kinds>
Wider widen(std::variant<Kinds...> message) {
  return std::visit([](auto& each) { return Wider{std::move(each)}; }, message);
}

} // namespace actors::detail
