#pragma once

// What the processes of a service say to each other. The lowest living one leads. A rank is named
// by its number among the service's first ranks, whichever processes have been lost since.

#include "actors/detail/shared_request.hpp"
#include "actors/service_error.hpp"
#include "job/other_processes.hpp"

#include <variant>

namespace actors::detail {

/// Where a reply is awaited. With the number 0, nowhere.
struct return_address {
  int process = 0;
  std::uint64_t number = 0;
};

/// To the leader: a request to all ranks, or a message to one.
struct submission {
  /// Its type's place in the service's list.
  int entry = 0;
  encoded_value content = {};
  std::optional<int> rank = {};
  return_address reply_to = {};
  /// How many nanoseconds a request may wait for its turn.
  std::optional<std::int64_t> patience = {};
  /// For a message that a rank has sent, its generation, and how often it has been forwarded.
  std::optional<generation> sender = {};
  int forwards = 0;
};

/// What has come of a submission, on some or all ranks.
struct service_result {
  /// One from each process that had a part in it, in their order.
  std::vector<encoded_value> parts = {};
  std::optional<service_failure> failure = {};
};

/// To the process of `to`. It goes by way of the leader, behind what its sender has submitted.
struct service_reply {
  return_address to;
  service_result result;
};

/// From the leader: leave the present ranks, and join a job of `processes`.
struct start_order {
  generation ranks = 0;
  int restarts = 0;
  std::vector<int> processes = {};
  service_failure cause = {};
  /// What that job's `job_ticket::broadcast` is to give.
  std::string directions = {};
};

/// From the leader: all ranks run this next. It is answered by a `run_report`.
struct run_order {
  generation ranks = 0;
  step what = step::setup;
  int entry = 0;
  encoded_value content = {};
};

struct run_report {
  generation ranks = 0;
  service_result result = {};
  /// Why the sender's ranks cannot go on.
  std::optional<service_failure> verdict = {};
};

/// From the leader: one rank handles this now. It is answered by a `task_report`.
struct task_order {
  generation ranks = 0;
  int rank = 0;
  submission message;
};

struct task_report {
  generation ranks = 0;
  int rank = 0;
  bool has_thrown = false;
};

/// To all: the sender has no handle to the service left.
struct handles_dropped {};

/// To all, and each repeats it, so that none takes another's leaving for a loss.
struct service_ended {
  service_failure cause;
};

using service_message = std::variant<submission, service_reply, start_order, run_order, run_report,
                                     task_order, task_report, handles_dropped, service_ended>;

} // namespace actors::detail
