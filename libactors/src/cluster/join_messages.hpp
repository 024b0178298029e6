#pragma once

// What the processes of a job say to each other while it starts.

#include "device/machine.hpp"
#include "protocol/verdict.hpp"

namespace actors::detail {

/// It changes with any message, and with the layout of a `host_segment`.
inline constexpr std::uint32_t protocol_version = 6;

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
};

/// From process 0, once all have come.
struct directory {
  std::string job_name;
  std::vector<profile> processes;
};

/// The first message between any two other processes.
struct greeting {
  int process = 0;
};

/// To process 0: the sender has its connections and its memory, unless there is `trouble`.
struct readiness {
  std::optional<denial> trouble = {};
  /// Its UCX address, or why it has none.
  std::string network_address = {};
  std::string network_problem = {};
};

/// From process 0: the job has started.
struct go_ahead {
  /// By process; empty if payloads go as messages.
  std::vector<std::string> network_addresses;
  /// As in `cluster`.
  std::int64_t started_at = 0;
};

} // namespace actors::detail
