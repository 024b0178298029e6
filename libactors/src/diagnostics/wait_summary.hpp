#pragma once

#include "collectives/observer.hpp"
#include "protocol/wait_account.hpp"

#include <mutex>

namespace actors::detail {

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
