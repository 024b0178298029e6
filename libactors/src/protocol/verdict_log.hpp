#pragma once

#include "protocol/judge.hpp"

namespace actors::detail {

/// A job's verdicts so far, and which of them it has recovered from. It decides how a `shrink`
/// comes out. Like the judge, it is free of threads and clocks.
class verdict_log {
public:
  void record(const std::shared_ptr<const verdict>& outcome);
  void record(const shared_shrink& outcome);

  /// Takes on what an earlier supervisor told the ranks.
  void adopt(const snapshot& positions);

  /// The first verdict that the job has not recovered from, or null.
  std::shared_ptr<const verdict> first_open() const;

  /// The verdict that accounts for the loss of `rank`, or null: one that names it as lost, or one
  /// that the job has recovered from without it.
  std::shared_ptr<const verdict> loss_of(int rank) const;

  /// The recovery that has left `rank` behind, or null.
  const shrink_result* recovery_without(int rank) const;

  /// Completes or refuses a `shrink` that all its members have come to, if there is one.
  judgement settle_shrinks(const wait_graph& graph) const;

private:
  std::shared_ptr<const verdict> refusal(const wait_graph& graph) const;
  shrink_result complete_shrink(const wait_graph& graph,
                                const first_unagreed_call& shrink_communicator) const;

  std::vector<std::shared_ptr<const verdict>> verdicts_;
  std::vector<shared_shrink> shrink_results_;
};

/// Takes out of each open shrink communicator the ranks that will never come: the lost, the ended,
/// and those that have dropped the broken communicator. It must precede the making of a
/// `wait_graph`.
void narrow_shrinks(snapshot& positions);

} // namespace actors::detail
