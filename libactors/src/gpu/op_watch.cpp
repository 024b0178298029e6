#include "gpu/op_watch.hpp"

#include "actors/device.hpp"
#include "protocol/text.hpp"

#include <fmt/core.h>

namespace actors::detail {

// All ranks of a stuck call see the same, but only on the rank at fault has the work before the
// call not ended. That rank gives up first, and its verdict reaches the others.
void op_watch::check(const op_queue::oldest_op& oldest) {
  poll_pace::clock::time_point now = poll_pace::clock::now();
  if (std::exchange(step_, oldest.step) != oldest.step)
    since_ = now;
  since_ = std::max(since_, oldest.last_phase_notice);
  device_limits::seconds waited = now - since_;
  device_limits::seconds own_limit = setup_.limits.stream;
  if (waited < std::min(own_limit, oldest.limit) / 2)
    return;
  if (setup_.hooks.is_in_long_phase()) {
    ops_.announce_long_phase();
    return;
  }
  const device_op& op = *oldest.op;
  if (waited > own_limit && !op.is_captured &&
      !std::ranges::all_of(op.ready, &stream_mark::has_passed))
    throw device_error{fmt::format("the work on its GPU stream before {} did not end within {}",
                                   op.name, duration_text(own_limit))};
  if (waited <= oldest.limit)
    return;
  std::string limit = duration_text(oldest.limit);
  throw device_error{
      (oldest.activity.empty()
           ? fmt::format("{} did not end on its GPU within {}", op.name, limit)
           : fmt::format("in {}: {} took more than {}", op.name, oldest.activity, limit)) +
      "; the cause may lie with another rank or with the network"};
}

} // namespace actors::detail
