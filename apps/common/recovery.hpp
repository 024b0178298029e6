#pragma once

#include "common/job_settings.hpp"
#include "common/program.hpp"

#include <actors/communicator.hpp>

#include <functional>
#include <string>

namespace app {

/// One rank's part in going on after the loss of a process.
class recovery {
public:
  recovery(const program& owner, actors::communicator& ranks, checkpoint_settings chosen)
      : program_{owner}, ranks_{ranks}, chosen_{std::move(chosen)} {}

  /// Calls `attempt` with the checkpoint to start from, or with an empty path. With `--recover`,
  /// each loss of a process shrinks the ranks and calls it again.
  void run(const std::function<void(const std::string& restart_path)>& attempt);

  /// Says that this job has written its checkpoint.
  void note_saved() { has_saved_ = true; }

private:
  const program& program_;
  actors::communicator& ranks_;
  checkpoint_settings chosen_;
  bool has_saved_ = false;
};

} // namespace app
