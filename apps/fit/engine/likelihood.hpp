#pragma once

#include "engine/event_store.hpp"
#include "engine/model.hpp"

#include <actors/communicator.hpp>

namespace fit {

/// The negative logarithm of the likelihood at one point.
struct evaluation {
  double value = 0;
  parameter_vector gradient{};
};

/// The likelihood of all ranks' events. Each function is one pass over this rank's events and one
/// all_reduce, so every rank gets the same bits. Sums are f64 in either precision.
class likelihood {
public:
  likelihood(actors::communicator world, event_store& events, signal_shape shape)
      : world_{std::move(world)}, events_{events}, shape_{shape} {}

  /// Computes each event's part in `precision`, which is f32 or f64.
  evaluation evaluate(const parameter_vector& at,
                      actors::element_kind precision = actors::element_kind::f64);

  /// The sum over the events of the outer product of each one's weighted gradient with itself.
  matrix gradient_spread(const parameter_vector& at);

  /// The precision that the events are held in.
  actors::element_kind precision() const { return events_.precision(); }

  int passes() const { return passes_; }

private:
  actors::communicator world_;
  event_store& events_;
  signal_shape shape_;
  int passes_ = 0;
};

} // namespace fit
