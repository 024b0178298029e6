#pragma once

#include "protocol/position.hpp"

#include <map>
#include <unordered_map>
#include <vector>

namespace actors::detail {

/// The first collective on a communicator that its members have not all posted alike.
struct first_unagreed_call {
  const communicator_info* info = nullptr;
  std::uint64_t sequence = 1;
  /// By member: its membership, or null before it has one; and its call here, or null.
  std::vector<const membership*> memberships;
  std::vector<const posted_call*> calls;
  /// The calls here can never agree, whoever else arrives.
  bool is_contested = false;
  /// A member is lost, so not even a call that was agreed can be relied on to end.
  bool has_lost_member = false;
  /// A member has made the call, but its position is abridged. It lists it once it has caught up.
  bool has_unlisted_call = false;
};

/// What keeps one collective, or one send or receive, from completing.
struct blocked_call {
  communicator_id communicator = 0;
  /// The ranks that have posted it, each with its call.
  std::vector<std::pair<int, const posted_call*>> callers = {};
  /// The ranks that have yet to.
  std::vector<int> missing = {};
  /// No rank could close it, even by moving.
  bool is_hopeless = false;

  /// Another library carries it out, and may let a caller leave before all members have come.
  bool may_end_early() const;
};

/// Who waits for whom in a snapshot, and who can still move.
///
/// A call that all its parties have posted alike is not blocked: it completes by itself,
/// whatever is still in flight. A rank is free if it runs, or if its wait needs only blocked calls
/// that free ranks can close. Every other rank that has not ended is stuck for good.
class wait_graph {
public:
  /// `positions` must outlive the graph.
  explicit wait_graph(const snapshot& positions);

  int size() const { return static_cast<int>(positions_.size()); }
  const snapshot& positions() const { return positions_; }
  const position& at(int rank) const { return positions_[rank]; }
  const std::map<communicator_id, first_unagreed_call>& unagreed_calls() const {
    return unagreed_calls_;
  }
  const std::vector<blocked_call>& blocked_calls() const { return blocked_calls_; }

  const std::string& name_of(communicator_id communicator) const {
    return unagreed_calls_.at(communicator).info->name;
  }

  bool is_shrink_communicator(communicator_id communicator) const {
    return unagreed_calls_.at(communicator).info->shrinks != 0;
  }

  bool is_lost(int rank) const { return at(rank).state == activity::lost; }
  bool is_free(int rank) const { return free_[rank]; }
  bool is_stuck(int rank) const { return !free_[rank] && at(rank).state == activity::waiting; }
  bool has_dropped(int rank, communicator_id communicator) const;

  /// One blocked call that a rank's wait depends on, and its own call there.
  struct need {
    std::size_t blocked = 0;
    const posted_call* call = nullptr;
    bool is_awaited = false;
  };

  /// Whether a send or receive is among the `needs` of its rank.
  bool is_needed(int rank, const posted_call& transfer) const;

  const std::vector<need>& needs(int rank) const { return needs_[rank]; }

  /// The need to show for a rank that waits: one that cannot be met, if there is one.
  const need* main_need(int rank) const;

private:
  void find_unagreed_calls();
  bool awaits_only_laggards(const first_unagreed_call& unagreed) const;
  void find_blocked_calls();
  void find_free_ranks();

  const snapshot& positions_;
  std::map<communicator_id, first_unagreed_call> unagreed_calls_;
  std::vector<blocked_call> blocked_calls_;
  /// By rank and serial.
  std::vector<std::unordered_map<call_serial, need>> need_of_;
  std::vector<std::vector<need>> needs_;
  std::vector<bool> free_;
  std::vector<bool> closable_;
};

/// Whether every announcement that a send or receive could be waiting for has arrived. Until then
/// a snapshot may show as open a call that is about to match.
bool is_quiet(const snapshot& positions);

inline std::uint64_t optional_fingerprint_of(const posted_call& made) {
  return made.call.announced ? made.call.announced->optional_fingerprint : 0;
}

/// The pairs of members whose counts or types differ in the calls at one first unagreed call.
/// Members that have not made it are left out.
struct count_conflict {
  int from = 0;
  int to = 0;
  std::uint64_t given = 0;
  std::uint64_t taken = 0;
};

std::vector<count_conflict> count_conflicts(const std::vector<const posted_call*>& calls);

} // namespace actors::detail
