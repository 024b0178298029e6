#pragma once

#include "engine/curvature.hpp"
#include "engine/event_store.hpp"
#include "engine/model.hpp"

#include <actors/communicator.hpp>

namespace fit {

/// The maximum of the likelihood, in the engine's units.
struct estimate {
  parameter_vector best{};
  double nll = 0;
  /// The parameters that are neither at a limit nor of a part of the model that has vanished.
  parameter_set free;
  matrix covariance{};
  /// Passes over the events.
  int evaluations = 0;
};

/// Fits the model to all ranks' events. Every rank gets the same estimate, or the same `job_error`.
estimate find_estimate(const actors::communicator& world, event_store& events, signal_shape shape);

} // namespace fit
