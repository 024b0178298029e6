#pragma once

#include "cli/checkpointer.hpp"
#include "cli/live_run.hpp"
#include "cli/progress_bar.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace pauli {

/// What a rank's part in a job works with.
struct job_context {
  const app::program& program;
  const settings& chosen;
  const problem& asked;
  actors::rank_context& self;
  actors::communicator& ranks;
  store_maker& stores;
  checkpointer& checkpoints;
};

/// One rank's part in finishing the runs of a job, cutoff by cutoff.
///
/// Several observables are dealt out, and each rank works on its own alone. About ten times a
/// second the ranks meet, to share their results and to deal again what has not been started. A run
/// that has grown large is then handed to all ranks, while the others pause. Between meetings all
/// ranks have the same record, so a checkpoint can be written at each.
class scheduler {
public:
  /// Keeps the finished runs of `reached`, and updates it as the work goes on.
  scheduler(const job_context& context, job_record& reached);

  /// Goes on from the checkpoint at `restart_path`, unless that is empty. Collective.
  void finish_runs(const std::string& restart_path);

private:
  /// What a rank tells the others of a run that it has worked on.
  struct run_news {
    std::uint64_t run = 0;
    run_record record;
    bool is_large = false;
    std::string failure;
  };

  void restore(const std::string& path);
  void redo_missing_operators();
  std::vector<std::size_t> unfinished_runs(std::size_t rung_index) const;

  void run_together(std::size_t run, const std::function<void(propagation&)>& add_saved_terms);
  void hand_over(std::size_t run, propagation& work);
  void pause_own_run();

  void work_alone(const std::vector<std::size_t>& unfinished);
  std::vector<std::size_t> own_share(const std::vector<std::size_t>& unfinished) const;
  run_news advance_alone(std::size_t run, std::int64_t most_terms, const stopwatch& since_meeting);
  void meet(const std::vector<run_news>& own);

  void advance(live_run& run);
  void save_operator(live_run& run, const run_record& record);
  const std::string* operator_path(std::size_t run) const;
  void offer_checkpoint(pause_point point, live_run* shared = nullptr);
  void update_time();
  void say(const std::string& message);

  job_context job_;
  job_record& reached_;
  stopwatch since_update_;
  progress_bar bar_;

  /// For each run: whether it needs all ranks, and the rank that has it while it is on one.
  std::vector<bool> is_large_;
  std::vector<int> holders_;

  /// This rank alone, if runs are dealt out.
  actors::communicator alone_;
  std::unique_ptr<live_run> own_run_;
  /// The packed terms of the other runs that this rank has.
  std::map<std::size_t, std::vector<std::uint64_t>> paused_;
};

} // namespace pauli
