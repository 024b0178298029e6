#pragma once

#include "cluster/control_plane.hpp"
#include "cluster/sockets.hpp"
#include "job/settings.hpp"
#include "transport/network.hpp"

namespace actors::detail {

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

  /// The rest is empty for a job of one process.
  std::unique_ptr<control_plane> control = {};
  /// By process; 0 for this one.
  std::vector<connection_id> connections = {};
  std::vector<endpoint> endpoints = {};
  /// What peers that started sooner have already sent.
  std::vector<connection_event> early_events = {};
  /// Lets processes that come late find process 0, and be told so.
  std::unique_ptr<local_service> discovery_socket = {};
  /// For the `host_segment`; none on the mailbox transport.
  descriptor memory = {};
  std::shared_ptr<network> fabric = {};
  std::vector<std::string> network_addresses = {};
};

/// Meets the job's other processes, if it has any. It throws a `group_error` that names those that
/// do not come within the time-out or do not fit, or a `usage_error` for what is wrong with this
/// one.
cluster assemble(const settings& job, broker_factory start_broker);

} // namespace actors::detail
