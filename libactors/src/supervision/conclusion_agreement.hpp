#pragma once

#include "supervision/messages.hpp"

namespace actors::detail {

/// How the processes agree on the end of a body. Each repeats the leader's conclusion to its
/// neighbours, and ends only when it has had it from them all. So none takes another's leaving for
/// a loss, and a leader that dies half-way through leaves one outcome.
class conclusion_agreement {
public:
  /// Takes what `process` has said. Returns whether that is new here, and so is to be repeated.
  bool hear(int process, const body_concluded& reached) {
    if (!reached.leaves_stragglers)
      concluded_by_[process] = reached.body;
    bool has_outcome = conclusion_.body >= reached.body;
    if (is_over(reached.body) || (reached.leaves_stragglers && has_outcome))
      return false;
    if (!has_outcome)
      conclusion_ = reached;
    if (!reached.leaves_stragglers)
      last_over_ = reached.body;
    return true;
  }

  /// Whether all ranks are known to have ended `body`.
  bool is_over(std::uint64_t body) const { return body <= last_over_; }

  /// Whether this process, which still has `peers`, may end `body` once its own ranks have.
  bool may_end(std::uint64_t body, const std::vector<int>& peers) const {
    return conclusion_.body >= body &&
           (conclusion_.leaves_stragglers || std::ranges::all_of(peers, [&](int peer) {
              auto last = concluded_by_.find(peer);
              return last != concluded_by_.end() && last->second >= body;
            }));
  }

  /// The first that was heard of the latest body.
  const body_concluded& conclusion() const { return conclusion_; }

private:
  std::map<int, std::uint64_t> concluded_by_;
  std::uint64_t last_over_ = 0;
  body_concluded conclusion_;
};

} // namespace actors::detail
