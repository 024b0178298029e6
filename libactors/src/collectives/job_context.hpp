#pragma once

#include "collectives/engine_messages.hpp"
#include "collectives/observer.hpp"
#include "device/device_state.hpp"
#include "protocol/placement.hpp"
#include "transport/doorbell.hpp"
#include "transport/internal_failure.hpp"
#include "transport/shared_registry.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace actors::detail {

class launch_tally;

/// What the engines of one job in one process share.
struct job_context {
  job_context(placement ranks, std::shared_ptr<internal_failure> reports)
      : where(std::move(ranks)), failure(std::move(reports)),
        bells(static_cast<std::size_t>(where.size())) {}

  placement where;
  std::shared_ptr<internal_failure> failure;

  site_rule sites = site_rule::ignored;
  bool keeps_stacks = false;
  bool has_signal_handlers = false;
  bool checks_finite = false;
  bool keeps_rank_order = false;
  std::size_t history_length = 1;
  /// How many times a waiter polls before it first yields.
  int spins = 0;
  seconds timeout = std::chrono::minutes{10};
  std::size_t stack_size = std::size_t{8} << 20;
  std::shared_ptr<machine> devices;
  bool allows_staging = true;
  std::atomic<bool> has_warned_of_staging{false};
  shared_registry<launch_tally> launch_tallies;

  doorbells bells;
  shared_registry<const communicator_info> communicator_infos;
  std::vector<std::shared_ptr<observer>> observers;
  /// These never throw. A message that cannot be sent is an `internal_failure`.
  std::function<void(supervisor_message)> tell_supervisor;
  std::function<void(int rank, engine_message)> tell_rank;
  std::function<bool(int rank)> is_in_long_phase;
  std::function<void(std::string_view text)> warn;
  /// Has the rank given an `inbox_timeout` shortly.
  std::function<void(int rank)> set_timer;
  /// From then on none of these may be called.
  std::atomic<bool> is_closed{false};
};

} // namespace actors::detail
