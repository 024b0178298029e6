#pragma once

#include "cluster/messages.hpp"
#include "protocol/placement.hpp"

namespace actors::detail {

/// Process 0's list of who has come to a job that is starting. It names those that are wrong.
class join_check {
public:
  /// `own` is the introduction of process 0.
  explicit join_check(const introduction& own);

  /// Returns its profile, which lasts until the next is added.
  const profile& add(const introduction& arrived);

  /// Whether as many have come as any of them expects.
  bool is_full() const;

  /// The processes that have not come.
  std::vector<int> missing() const;

  /// What is wrong with those that have, if anything.
  std::optional<denial> trouble() const;

  /// A denial that says `predicate` of the ranks of `processes`.
  denial blame(fault kind, const std::vector<int>& processes, std::string_view predicate) const;

  /// By process, once all have come with no trouble. Every process gets them all, so they are cut
  /// down: they have no terms, hosts and namespaces have numbers for names, and the first process
  /// of a host has the cores of all there.
  std::vector<profile> profiles() const;

private:
  struct entrant {
    introduction said;
    profile facts;
  };

  std::vector<int> ranks_of(const std::vector<int>& processes) const;

  template <class Describe>
  std::optional<denial> dissent(std::string_view what, Describe describe) const;

  std::vector<entrant> entrants_;
  /// The largest job size that any of them has named.
  int most_expected_ = 0;
};

/// The verdict that a refused process throws.
std::shared_ptr<const verdict> verdict_for(const denial& refused);

/// A denial that says `predicate` of `ranks`.
denial blame_ranks(fault kind, std::vector<int> ranks, std::string_view predicate);

/// The answer to a process that comes to a job that is full.
denial turn_away(const introduction& late, std::uint32_t run, const placement& where);

} // namespace actors::detail
