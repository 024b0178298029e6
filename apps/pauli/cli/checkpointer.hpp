#pragma once

#include "cli/checkpoint.hpp"
#include "cli/stopwatch.hpp"
#include "common/recovery.hpp"
#include "common/save_signals.hpp"

#include <actors/rank_context.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace pauli {

/// Where in a job a checkpoint could be written.
enum class pause_point : std::uint8_t { after_stage, after_result, at_end };

/// A job's record, and this rank's terms of the runs that are under way.
struct job_snapshot {
  const job_record& reached;
  std::map<std::size_t, term_reader> own_terms;
};

/// Decides when a job saves itself, and tells the user. Without `--checkpoint` it never does.
class checkpointer {
public:
  using speaker = std::function<void(const std::string&)>;

  checkpointer(const settings& chosen, const problem& asked, app::recovery& recovery)
      : chosen_{chosen}, asked_{asked}, recovery_{recovery} {}

  bool is_on() const { return !chosen_.checkpoints.path.empty(); }

  /// Saves what `take` gives, if it is time or a signal asks for it. Collective. Throws a
  /// `job_error` after SIGTERM, or if the last checkpoint cannot be written.
  void offer(actors::rank_context& self, const actors::communicator& ranks, pause_point point,
             const std::function<job_snapshot()>& take, const speaker& say);

  /// Reads and checks a checkpoint. Collective; throws a `job_error`.
  std::unique_ptr<saved_job> open(const actors::communicator& ranks, const std::string& path,
                                  const speaker& say);

  /// Which checkpoint the job could go on from, for an error's message.
  std::string describe_latest() const;

  const problem_identity& identity();

private:
  bool is_due(pause_point point) const;

  const settings& chosen_;
  const problem& asked_;
  app::recovery& recovery_;
  app::signal_watch signals_;
  std::optional<problem_identity> identity_;
  stopwatch since_saving_;
  double seconds_to_save_ = 0;
  std::string latest_;
};

/// Such as `1,200 of 5,420 gates (4 of 20 steps), with 8,046 terms`.
std::string describe_position(const experiment& setup, std::int64_t gates_done, std::int64_t terms);

} // namespace pauli
