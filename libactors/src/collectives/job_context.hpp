#pragma once

#include "collectives/messages.hpp"
#include "collectives/observer.hpp"
#include "transport/doorbell.hpp"
#include "transport/rendezvous.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace actors::detail {

/// What the engines of one job share.
struct job_context {
  explicit job_context(int ranks) : bells(static_cast<std::size_t>(ranks)) {}

  site_rule sites = site_rule::ignored;
  bool checks_finite = false;
  std::size_t history_length = 1;
  /// How many times a waiter polls before it first yields.
  int spins = 0;

  doorbells bells;
  rendezvous<const roster> rosters;
  std::vector<std::shared_ptr<observer>> observers;
  std::function<void(news)> tell_supervisor;
};

} // namespace actors::detail
