#pragma once

#include "job/job_driver.hpp"
#include "job/rank_task_queue.hpp"

namespace actors::detail {

/// Tells the ranks of one start from those of another. Later ranks have a higher one.
using generation = std::uint64_t;

/// What a dispatcher has all ranks run.
enum class step : std::uint8_t { setup, task_check, request };

/// What the dispatcher of a service needs of the service's other processes. One dispatcher leads:
/// it has the queue, and the others do as it says.
///
/// Only `start_ranks` waits. The rest is called under the dispatcher's lock, and whoever changes an
/// answer calls `dispatcher::wake`.
class other_processes {
public:
  struct started {
    std::unique_ptr<job_driver> driver;
    generation number = 0;
  };

  struct order {
    step what = step::setup;
    /// Only a request has these.
    std::unique_ptr<assignment> work = nullptr;
    std::string_view name = {};
  };

  /// Starts a job with the processes that are left. `cause` has ended the last one, if any.
  virtual started start_ranks(const std::exception_ptr& cause) = 0;

  /// Why the present ranks cannot go on, or null.
  virtual std::exception_ptr trouble() = 0;

  /// Whether no further ranks will start. `trouble` then says why.
  virtual bool has_ended() = 0;

  /// Whether this process leads the present ranks.
  virtual bool leads() = 0;

  // For the one that leads. For any other, the first does nothing and the second is true.

  virtual void share(step what, const assignment& work) = 0;

  /// Whether all others have reported the end of what was last shared. It is first asked when the
  /// ranks here have ended it.
  virtual bool have_all_reported() = 0;

  /// The place of `rank` among the ranks of this process, if it is here.
  virtual std::optional<int> index_of(int rank) const = 0;

  /// Has a rank elsewhere do `work`, which leads to `dispatcher::end_task`. If that rank is lost,
  /// it returns that verdict instead.
  virtual std::exception_ptr start_task(int rank, rank_assignment& work) = 0;

  // For the others.

  virtual std::optional<order> take_order() = 0;
  virtual void report(const std::exception_ptr& verdict) = 0;

protected:
  ~other_processes() = default;
};

} // namespace actors::detail
