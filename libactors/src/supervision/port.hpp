#pragma once

#include "supervision/messages.hpp"

namespace actors::detail {

struct supervision_settings {
  seconds timeout = std::chrono::minutes{10};
  seconds warn_after{30};
  seconds lost_after{60};
  /// Whether a launcher can end the processes whose ranks run on after a verdict.
  bool has_launcher = false;
  /// On this host. With many, a process may wait long for its turn.
  int ranks_per_core = 1;
  /// Whether the links carry payloads too, so that none can be done without.
  bool has_payloads_on_links = false;
};

/// All that a supervisor's logic does to the world, and its only clock. None of it may wait.
class supervisor_port {
public:
  /// `rank` is a world rank of this process.
  virtual void send_to_rank(int rank, rank_order order) = 0;
  virtual void send_to_neighbour(int process, link_message message) = 0;

  virtual seconds now() = 0;

  /// Something has changed that may soon stall a rank, so the next `tick` should come soon.
  virtual void hurry() = 0;

  /// Whether to send ticks even though no rank has stalled.
  virtual void keep_ticking(bool is_wanted) = 0;

  virtual void warn(const std::string& text) = 0;
  virtual void show_status(status_reply reply) = 0;

  /// What this process's ranks have waited for since the last call, if the job keeps a summary.
  virtual std::optional<wait_accounts> take_waits() = 0;
  virtual void add_waits(const wait_accounts& accounts) = 0;

  /// The job's first verdict has been given here.
  virtual void save_report(const verdict& outcome) = 0;

  /// Warns that ranks which run on keep the job from ending, and shows the verdict that it has.
  virtual void warn_of_stragglers(const std::string& text, const verdict& outcome) = 0;

  /// The job has recovered without `process`.
  virtual void write_off(int process) = 0;

  /// This process has taken on a conclusion, and is about to repeat it. One that the job has
  /// excluded concludes only for itself.
  virtual void on_conclusion(const body_concluded& reached, int leader, bool is_excluded) = 0;

  /// The body is over here. `outcome` is the first verdict that the job has not recovered from.
  virtual void end_body(std::shared_ptr<const verdict> outcome) = 0;

protected:
  ~supervisor_port() = default;
};

} // namespace actors::detail
