#pragma once

#include "announce/call_ledger.hpp"
#include "announce/program_hooks.hpp"

#include <functional>
#include <map>
#include <set>

namespace actors::detail {

/// Tells whether a rank cannot go on, from looks at its threads that are 0.1 s apart.
///
/// A library may leave a collective before all members have come, so a thread is stuck only when
/// four looks have found it in one call. Any other thread of the program might make the call that
/// the other ranks wait for, unless it has slept through two looks with only its like to wake it.
class thread_watch {
public:
  /// Calls `start()`. The threads that this starts are the library's, and never count.
  void start_own_threads(const std::function<void()>& start);

  /// Returns the stays of a rank that is at a standstill, and otherwise none.
  std::vector<stay> look(const call_ledger::waiters& waiting, program_hooks& hooks);

private:
  /// For each thread that is asleep, how often it has stopped running.
  using sleepers = std::map<int, std::uint64_t>;

  std::optional<sleepers> find_sleepers(const std::vector<stay>& stays, program_hooks& hooks) const;

  std::set<int> own_threads_;
  std::vector<stay> stays_;
  int looks_ = 0;
  std::optional<sleepers> sleepers_;
};

} // namespace actors::detail
