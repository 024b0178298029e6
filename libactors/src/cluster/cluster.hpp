#pragma once

#include "cluster/control_plane.hpp"
#include "cluster/launcher.hpp"
#include "cluster/sockets.hpp"
#include "device/machine.hpp"
#include "device/topology.hpp"
#include "transport/network.hpp"
#include "transport/shared/host_arenas.hpp"

namespace actors::detail {

/// What a process needs in order to meet the others. The fields are those of `options`.
struct join_settings {
  /// Set if this is one of several processes, or was started by a launcher.
  std::optional<launch_info> launch;
  int ranks = 1;
  /// The cores that this process may run on.
  int cores = 1;
  /// Set only in a job of several processes.
  gpu_list gpus;
  transport_kind transport = transport_kind::shared;
  std::optional<bool> ucx;
  bool compare_sites = false;
  bool keep_stacks = false;
  bool rank_order = false;
  bool share_buffers = false;
  bool pin = false;
  bool summary = false;
  /// Whether every process is to be connected to every other, and not only to its neighbours in the
  /// `ring`.
  bool connects_all = false;
  /// What else all processes must have in common, in words.
  std::string terms;
  seconds timeout = std::chrono::minutes{10};
  seconds warn_after{30};
  seconds lost_after{60};
  /// It never throws, and takes one message at a time.
  log_sink log;

  /// What `actors run` shares with its processes; null if it did not start this one.
  launcher_state* launcher() const { return launch ? launch->launcher.get() : nullptr; }
};

/// Starts this process's control plane, for a job with that secret.
using control_factory = std::function<std::unique_ptr<control_plane>(std::string_view secret)>;

/// What a process has of its job's other processes once all have met.
struct cluster {
  placement where;
  /// The cores that the job's processes on this host may run on, together.
  int host_cores = 1;
  /// Whether any process has asked for the summary, which all must then keep.
  bool has_summary = false;
  /// Tells this job from others on the host.
  std::string name = {};
  /// As in `introduction`.
  std::uint32_t run = 0;
  /// When process 0 began to start the job, in nanoseconds of its system clock.
  std::int64_t started_at = 0;
  /// For each of this process's ranks, if they are to be pinned.
  std::vector<core_share> core_shares = {};

  /// The rest is empty for a job of one process.
  std::unique_ptr<control_plane> control = {};
  /// By process; 0 for this one, and for any that it is not connected to.
  std::vector<connection_id> connections = {};
  std::vector<endpoint> endpoints = {};
  /// Those on this host, this one among them.
  std::vector<host_process> host_processes = {};
  /// What peers that started sooner have already sent.
  std::vector<connection_event> early_events = {};
  /// Lets processes that come late find process 0, and be told so.
  std::unique_ptr<local_service> discovery_socket = {};
  /// For the `host_segment`; none on the mailbox transport.
  descriptor memory = {};
  host_arenas arenas = {};
  std::shared_ptr<network> fabric = {};
  std::vector<std::string> network_addresses = {};
};

/// Meets the job's other processes, if it has any. It throws a `group_error` that names those that
/// do not come within the time-out or do not fit, or a `usage_error` for what is wrong with this
/// one.
cluster assemble(const join_settings& job, broker_factory start_broker, internal_failure& failure);

} // namespace actors::detail
