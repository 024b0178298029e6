#include "actors/rank_context.hpp"

#include "collectives/engine.hpp"
#include "supervision/long_phases.hpp"

namespace actors {

using detail::clock;

rank_context::rank_context(std::shared_ptr<detail::engine> engine, communicator world)
    : engine_(std::move(engine)), world_(std::move(world)), device_(engine_->device()) {}

device_context& rank_context::device() {
  if (engine_->kind() == detail::body_kind::blocking && device_.kind() == device_kind::cuda)
    detail::make_current(device_.index());
  return device_;
}

phase rank_context::long_phase(std::chrono::duration<double> allowance) {
  if (!(allowance.count() >= 0))
    throw usage_error{"the allowance of a long phase must not be negative"};
  return {engine_, allowance};
}

// Phases nest: an inner one can lengthen the outer one, and gives way to it when it ends.
phase::phase(std::shared_ptr<detail::engine> engine, std::chrono::duration<double> allowance)
    : engine_(std::move(engine)) {
  constexpr std::chrono::duration<double> endless = std::chrono::years{100};
  clock::time_point end =
      clock::now() + std::chrono::duration_cast<clock::duration>(std::min(allowance, endless));
  detail::note_phase_begin(this, end);
  outer_deadline_ = engine_->phase_end();
  engine_->set_phase_end(std::max(end, outer_deadline_));
}

phase::~phase() {
  detail::note_phase_end(this);
  engine_->set_phase_end(std::max(outer_deadline_, std::min(engine_->phase_end(), clock::now())));
}

} // namespace actors
