#include "collectives/rank_verdicts.hpp"

namespace actors::detail {

void rank_verdicts::fail(failure why) {
  if (!failure_)
    failure_ = std::move(why);
  job_.tell_supervisor(survey_request{});
}

// A rank that has recovered is to blame again for what it does, also with a broken communicator.
void rank_verdicts::set_verdict(const std::shared_ptr<const verdict>& cause) {
  if (!affected_by_ && !has_recovered_from(cause))
    affected_by_ = cause;
}

void rank_verdicts::record(const ruling& decision) {
  if (decision.outcome && std::ranges::count(verdicts_, decision.outcome) == 0)
    verdicts_.push_back(decision.outcome);
  for (communicator_id id : decision.broken)
    broken_.try_emplace(id, decision.outcome);
  if (decision.is_affected)
    set_verdict(decision.outcome);
}

void rank_verdicts::record(const shared_shrink& outcome) {
  shrink_results_.push_back(outcome);
  affected_by_.reset();
}

const shrink_result& rank_verdicts::shrink_result_of(communicator_id shrink_communicator) const {
  return **std::ranges::find(shrink_results_, shrink_communicator,
                             &shrink_result::shrink_communicator);
}

std::shared_ptr<const verdict> rank_verdicts::breaker_of(communicator_id communicator) const {
  auto found = broken_.find(communicator);
  return found != broken_.end() ? found->second : breaker_of_all_;
}

void rank_verdicts::break_all(const std::shared_ptr<const verdict>& cause) {
  breaker_of_all_ = cause;
  set_verdict(cause);
}

void rank_verdicts::describe(position& where) const {
  where.failed = failure_;
  where.affected_by = affected_by_;
  where.verdicts = verdicts_;
  where.shrink_results = shrink_results_;
  for (membership& each : where.memberships)
    if (auto found = broken_.find(each.info->id); found != broken_.end())
      each.broken_by = found->second;
}

} // namespace actors::detail
