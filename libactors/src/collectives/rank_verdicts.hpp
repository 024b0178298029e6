#pragma once

#include "collectives/job_context.hpp"

#include <map>

namespace actors::detail {

/// One rank's own failure, and all that supervisors have ruled for it.
class rank_verdicts {
public:
  /// `job` must outlive it.
  explicit rank_verdicts(job_context& job) : job_(job) {}

  /// Fails the rank, unless it has failed already, and tells the supervisor.
  void fail(failure why);

  /// Lets a rank go on once its failure has been judged.
  void clear_failure() { failure_.reset(); }
  bool has_failed() const { return failure_.has_value(); }

  /// Notes a verdict that has named the rank or ended one of its calls. The first one stays.
  void set_verdict(const std::shared_ptr<const verdict>& cause);
  const std::shared_ptr<const verdict>& affected_by() const { return affected_by_; }

  void record(const ruling& decision);

  /// The rank has completed a `shrink`, and is to blame again for what it does.
  void record(const shared_shrink& outcome);
  const shrink_result& shrink_result_of(communicator_id shrink_communicator) const;
  bool has_recovered_from(const std::shared_ptr<const verdict>& outcome) const {
    return is_recovered(shrink_results_, outcome);
  }

  /// Breaks every communicator, present and future.
  void break_all(const std::shared_ptr<const verdict>& cause);

  bool has_any_broken() const { return !broken_.empty() || breaker_of_all_; }

  /// The verdict that has broken a communicator, or null.
  std::shared_ptr<const verdict> breaker_of(communicator_id communicator) const;

  /// Fills in its part of a position that has its memberships.
  void describe(position& where) const;

private:
  job_context& job_;
  std::optional<failure> failure_;
  std::shared_ptr<const verdict> affected_by_;
  std::map<communicator_id, std::shared_ptr<const verdict>> broken_;
  std::shared_ptr<const verdict> breaker_of_all_;

  std::vector<std::shared_ptr<const verdict>> verdicts_;
  std::vector<shared_shrink> shrink_results_;
};

} // namespace actors::detail
