#pragma once

// What the processes of a job say to each other while it starts.

#include "device/machine.hpp"
#include "protocol/verdict.hpp"

namespace actors::detail {

/// It changes with any message, and with the layout of a `host_segment`.
inline constexpr std::uint32_t protocol_version = 9;

/// To process 0, first of all. It and `denial` are the same in every version, so that a process of
/// another version can be named.
struct introduction {
  std::uint32_t version = protocol_version;
  /// Counts the jobs that this process has started towards one address.
  std::uint32_t run = 0;
  int process = 0;
  int processes = 1;
  /// A `profile`, encoded.
  std::string profile = {};
};

/// The job will not start, or not with the recipient. With no suspects: not yet, so try again.
struct denial {
  fault kind = fault::mismatch;
  std::vector<int> suspects = {};
  std::string report = {};
};

struct profile {
  int ranks = 1;
  std::string host = {};
  /// Where it listens. If it is empty, on the same host name as process 0.
  std::string address = {};
  std::uint16_t port = 0;
  int pid = 0;
  std::string pid_namespace = {};
  /// The cores that it may run on.
  std::vector<int> cores = {};
  /// The options that all processes must share, in words.
  std::string terms = {};
  bool wants_summary = false;
  gpu_list gpus = {};
  /// Why it cannot take part, if it knows that already.
  std::string problem = {};
};

/// From process 0 to a caller that it does not keep: the parent to go to.
struct referral {
  int process = 0;
  /// As in `profile`.
  std::string address = {};
  std::uint16_t port = 0;
};

/// To a parent: the sender is its child from now on.
struct attach_request {
  int process = 0;
};

/// From a parent: its answer, and from time to time a sign of life. From a caller to process 0: its
/// parent has answered.
struct attached {};

/// Down the tree, once all have come.
struct directory {
  std::string job_name;
  std::vector<profile> processes;
};

/// The first message on a connection that the job will keep.
struct greeting {
  int process = 0;
};

/// A process that has made its calls and has its memory.
struct prepared_process {
  int process = 0;
  /// Its UCX address, or why it has none.
  std::string network_address = {};
  std::string network_problem = {};
  /// All that are to call it have done so.
  bool is_connected = false;
};

/// Up the tree: news of the sender and of those below it.
struct readiness {
  std::vector<prepared_process> processes = {};
  /// They are all connected.
  bool is_complete = false;
};

/// Up the tree: the job cannot start, because of `process`.
struct join_trouble {
  fault kind = fault::lost;
  int process = 0;
  /// What is to be said of its ranks. If it is empty, its connection has ended.
  std::string predicate = {};
};

/// Down the tree: the job has started.
struct go_ahead {
  /// By process; empty if payloads go as messages.
  std::vector<std::string> network_addresses;
  /// As in `cluster`.
  std::int64_t started_at = 0;
};

} // namespace actors::detail
