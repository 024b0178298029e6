#pragma once

#include "collectives/observer.hpp"

#include <map>
#include <mutex>

namespace actors::detail {

/// How long others have waited for one rank.
struct wait_account {
  seconds total{0};
  std::uint64_t waits = 0;
  seconds longest{0};
  std::string longest_call = {};
};

/// By world rank.
using wait_accounts = std::map<int, wait_account>;

/// Adds up who kept this process's ranks waiting. Time in which a request was in flight but nobody
/// waited for it is not counted. Any thread may use it.
class wait_summary final : public observer {
public:
  void on_wait(const pending_call& made, seconds length) override;

  /// Hands over what it has, for another process to `add`.
  wait_accounts take();
  void add(const wait_accounts& others);

  /// A table of the ranks that were waited for longest.
  std::string text() const;

private:
  mutable std::mutex mutex_;
  wait_accounts accounts_;
};

} // namespace actors::detail
