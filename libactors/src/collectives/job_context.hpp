#pragma once

#include "collectives/observer.hpp"
#include "device/device_state.hpp"
#include "protocol/placement.hpp"
#include "supervision/messages.hpp"
#include "transport/doorbell.hpp"
#include "transport/gpu_message.hpp"
#include "transport/shared_registry.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace actors::detail {

/// What a device queue says to a rank: a message from a peer's, or the failure of its own.
using device_news = std::variant<gpu_message, failure>;

/// What the engines of one job in one process share.
struct job_context {
  explicit job_context(placement ranks)
      : where(std::move(ranks)), bells(static_cast<std::size_t>(where.size())) {}

  placement where;

  site_rule sites = site_rule::ignored;
  bool checks_finite = false;
  bool keeps_rank_order = false;
  std::size_t history_length = 1;
  /// How many times a waiter polls before it first yields.
  int spins = 0;
  seconds timeout = std::chrono::minutes{10};
  std::shared_ptr<machine> devices;

  doorbells bells;
  shared_registry<const communicator_info> communicator_infos;
  std::vector<std::shared_ptr<observer>> observers;
  std::function<void(news)> tell_supervisor;
  /// Sends a message to a rank's actor.
  std::function<void(int rank, device_news)> tell_rank;
  std::function<bool(int rank)> is_in_long_phase;
};

} // namespace actors::detail
