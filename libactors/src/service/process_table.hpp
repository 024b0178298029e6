#pragma once

#include "protocol/placement.hpp"
#include "supervision/messages.hpp"

namespace actors::detail {

/// Which processes of a service are left. Lists of processes ascend. It has no lock.
class process_table {
public:
  /// `where` must outlive it.
  explicit process_table(const placement& where);

  void lose(const process_lost& notice) { losses_.at(notice.process) = notice; }
  bool is_lost(int process) const { return losses_[process].has_value(); }
  std::vector<int> living() const;
  int leader() const;

  /// A job of `processes` has started, so the rest no longer count.
  void settle(std::vector<int> processes) { settled_ = std::move(processes); }

  /// Whether the living may go on, by the rule of `shrink`.
  bool has_majority() const;

  /// The first numbers of the ranks of `processes`.
  std::vector<int> ranks_of(const std::vector<int>& processes) const;

  /// The verdict on those of `processes` that are lost, or null. It numbers the ranks as their job
  /// does.
  std::shared_ptr<verdict> loss_among(const std::vector<int>& processes) const;

  /// The verdict on one lost process, by its ranks' first numbers.
  std::shared_ptr<verdict> loss_of(int process) const;

private:
  void add_loss(verdict& outcome, int process, int first_rank) const;

  const placement& where_;
  std::vector<std::optional<process_lost>> losses_;
  std::vector<int> settled_;
};

} // namespace actors::detail
