#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace actors::detail {

/// Looks after the inboxes of ranks that are busy elsewhere. Its thread starts at the first `set`.
class inbox_timer {
public:
  /// `on_due` must not throw.
  explicit inbox_timer(std::function<void(int rank)> on_due) : on_due_(std::move(on_due)) {}
  inbox_timer(const inbox_timer&) = delete;
  inbox_timer& operator=(const inbox_timer&) = delete;
  ~inbox_timer() { stop(); }

  /// Has `on_due` called for `rank` once, within a period. If it is asked for by `on_due`, a whole
  /// period passes first.
  void set(int rank);

  /// After this, `set` does nothing.
  void stop();

private:
  void run();

  std::function<void(int)> on_due_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<int> waiting_;
  bool is_stopping_ = false;
  std::thread thread_;
};

} // namespace actors::detail
