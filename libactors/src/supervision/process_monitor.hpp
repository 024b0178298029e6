#pragma once

#include "protocol/placement.hpp"
#include "protocol/position.hpp"

#include <set>

namespace actors::detail {

/// One process's view of which others are still in the job, and of who leads.
class process_monitor {
public:
  /// `where` must outlive it.
  explicit process_monitor(const placement& where)
      : where_(where), is_lost_(where.process_count()), is_silent_(where.process_count()) {}

  bool is_lost(int process) const { return is_lost_.at(process); }
  void lose(int process) { is_lost_.at(process) = true; }
  void set_silent(int process, bool is_silent) { is_silent_.at(process) = is_silent; }

  /// The other processes that are not lost.
  std::vector<int> peers() const;

  /// The lowest process that is not lost.
  int leader() const;

  /// Whether this is the lowest process that can be heard, which warns for all.
  bool is_lowest_heard() const;

  /// Notes a recovery, and returns the processes that the job has no rank left in.
  std::vector<int> write_off(const shrink_result& outcome);

private:
  const placement& where_;
  std::vector<bool> is_lost_;
  std::vector<bool> is_silent_;
  /// The ranks that the job has recovered without.
  std::set<int> unneeded_;
};

} // namespace actors::detail
