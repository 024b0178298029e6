#pragma once

#include "engine/propagation.hpp"

#include <cstdint>
#include <vector>

namespace pauli {

/// Checkpoints store these numbers.
enum class run_status : std::uint8_t {
  waiting = 0,
  on_one_rank = 1,
  on_all_ranks = 2,
  finished = 3
};

/// All that is known of one run, but for its terms.
struct run_record {
  run_status status = run_status::waiting;
  /// Once the run is finished, `so_far` is its result.
  propagation_state state;
  std::int64_t gates_done = 0;
  /// How many ranks last worked on it.
  int ranks = 0;
  double seconds = 0;

  bool is_finished() const { return status == run_status::finished; }
  bool is_under_way() const { return status != run_status::waiting && !is_finished(); }
};

/// How far a job has come.
struct job_record {
  std::vector<run_record> runs;
  double seconds = 0;
};

} // namespace pauli
