#pragma once

#include "supervision/link_watch.hpp"
#include "supervision/ring.hpp"

#include <map>
#include <set>

namespace actors::detail {

/// Decides, for the leader of one term, which processes are lost without proof. No single process's
/// word is enough for that.
///
/// A process that has not attached to the tree is lost once all its attached neighbours have closed
/// their links to it. Only a majority may say so of some while it still hopes for others. A
/// minority waits until it is shut in, and then gives up on all the rest.
///
/// Where payloads fail between two attached processes, the one with more failed paths is lost.
class loss_arbiter {
public:
  /// The references must outlive it. `is_lost` is by process.
  loss_arbiter(const supervision_settings& job, const placement& where, const ring& layout,
               const std::vector<bool>& is_lost, const link_watch& clock, term own);

  /// Returns whether so few are missing that it is worth trying to `decide` at once.
  bool attach(int process);
  void report(int from, const link_report& news);
  void report(int from, const payload_trouble& news);

  bool is_attached(int process) const { return is_attached_[process]; }

  /// The processes that are neither attached nor lost.
  std::vector<int> missing() const;

  /// Whether a neighbour has not heard `process` for long enough to warn.
  bool is_long_silent(int process) const;

  std::optional<exclusion> decide();

private:
  /// The process that reports, and the other end.
  using path = std::pair<int, int>;

  struct complaint {
    payload_trouble what;
    seconds since;
  };

  /// What the links of the attached processes say of the rest.
  struct evidence {
    /// Those to which all such links are closed.
    std::vector<int> shut_out;
    /// No open link leads to any.
    bool is_shut_in = true;
    bool has_timed_out = false;
    /// Some link still has its connection, on which an exclusion of this side could come.
    bool may_be_told = false;
  };

  evidence weigh(const std::vector<int>& absent) const;
  link_state state_of(int from, int to) const;
  std::optional<exclusion> decide_on_missing();
  std::optional<exclusion> decide_on_payloads() const;
  /// By how many ranks the rest outnumber `others`.
  int lead_over(const std::vector<int>& others) const;
  bool has_majority_over(const std::vector<int>& others) const;
  std::string reason_for(int process) const;
  int failed_paths_of(int process) const;

  const supervision_settings& settings_;
  const placement& where_;
  const ring& ring_;
  const std::vector<bool>& is_lost_;
  const link_watch& clock_;
  term term_;
  std::vector<bool> is_attached_;
  int awaited_;
  /// The links that are not good.
  std::map<path, link_state> links_;
  std::map<path, complaint> complaints_;
  /// Since when each missing process has been beyond closed links only.
  std::map<int, seconds> shut_out_since_;
};

} // namespace actors::detail
