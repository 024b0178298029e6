#pragma once

#include "protocol/placement.hpp"
#include "protocol/verdict.hpp"

#include <atomic>
#include <mutex>

namespace actors::detail {

/// Where the library's own threads and actors report that they have failed, as when an actor dies
/// or a message is lost for lack of memory. A report needs no memory and no actor. The job's
/// watchdog finds it, and has the process give up: docs/architecture.md describes how.
class internal_failure {
public:
  /// For a part that belongs to no one rank.
  static constexpr int whole_process = -1;

  /// `part` completes "... failed", and must be a literal. The first report is the one that is
  /// kept.
  void report(int rank, const char* part, std::exception_ptr cause) noexcept;

  /// Runs `work`, and reports what it throws. Returns whether it ran to its end.
  template <class Work>
  bool guard(int rank, const char* part, Work work) noexcept {
    try {
      work();
      return true;
    } catch (...) {
      report(rank, part, std::current_exception());
      return false;
    }
  }

  /// From then on a packet may have been lost, so no later one can be trusted.
  bool has_occurred() const { return has_occurred_.load(std::memory_order_acquire); }

  /// Whether there has been a report since this last returned true.
  bool take_news() { return has_news_.exchange(false); }

  /// Makes it news again.
  void repeat() { has_news_ = true; }

  /// What the first report says, and its verdict. There must have been one.
  std::string text() const;
  std::shared_ptr<const verdict> verdict_for(const placement& where) const;

private:
  std::atomic<bool> has_occurred_{false};
  std::atomic<bool> has_news_{false};
  /// These do not change once `has_occurred_` is set.
  std::mutex mutex_;
  int rank_ = whole_process;
  const char* part_ = "";
  std::exception_ptr cause_;
};

} // namespace actors::detail
