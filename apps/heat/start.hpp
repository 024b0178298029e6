#pragma once

#include "checkpoint.hpp"
#include "settings.hpp"

namespace heat {

/// Runs `step` on rank 0, while the others wait. If it throws, all ranks throw a `job_error`.
void on_first_rank(const actors::communicator& ranks, const std::function<void()>& step,
                   const actors::call_info& info);

struct starting_point {
  progress reached;
  actors::sharded_array cells;
};

/// The field of the checkpoint, the image or the pattern in `chosen`: the first that it names. Only
/// rank 0 reads files. A collective call.
starting_point load_start(actors::device_context& device, const actors::communicator& ranks,
                          const settings& chosen);

} // namespace heat
