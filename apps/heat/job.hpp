#pragma once

#include "checkpoint.hpp"
#include "common/program.hpp"
#include "settings.hpp"

#include <actors/rank_context.hpp>

namespace heat {

struct report {
  progress reached;
  field_summary summary;
  /// The ranks that finished.
  int ranks = 0;
  /// The steps since the last start or recovery, and their time with that of their checkpoints.
  std::uint64_t steps_taken = 0;
  double seconds = 0;
};

/// One rank's part in the run. After a recovery, `ranks` are the survivors.
report run_rank(const app::program& program, actors::rank_context& self,
                actors::communicator& ranks, const settings& chosen);

} // namespace heat
