#pragma once

#include "checkpoint.hpp"
#include "settings.hpp"

namespace heat {

struct starting_point {
  progress reached;
  actors::sharded_array cells;
};

/// The field of the checkpoint, the image or the pattern in `chosen`: the first that it names. Only
/// rank 0 reads files. A collective call.
starting_point load_start(actors::device_context& device, const actors::communicator& ranks,
                          const settings& chosen);

} // namespace heat
