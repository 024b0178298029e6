#include "announce/exit_action.hpp"

#include <atomic>
#include <cstdlib>
#include <mutex>

namespace actors::detail {

namespace {

struct exit_slot {
  std::mutex mutex;
  std::function<void(int)> action;
  /// Only for leak checkers.
  const exit_slot* earlier = nullptr;
};

void run_exit_action(int status, void* given) {
  auto& slot = *static_cast<exit_slot*>(given);
  // Only the low byte of a status counts.
  if (std::scoped_lock lock{slot.mutex}; slot.action)
    slot.action(static_cast<unsigned char>(status));
}

} // namespace

// A handler cannot be taken back, so its slot stays, empty.
std::shared_ptr<const void> act_on_exit(std::function<void(int)> action) {
  static std::atomic<const exit_slot*> latest{nullptr};
  auto* slot = new exit_slot{{}, std::move(action)};
  slot->earlier = latest.exchange(slot);
  on_exit(run_exit_action, slot);
  return {slot, [](exit_slot* ended) {
            std::scoped_lock lock{ended->mutex};
            ended->action = nullptr;
          }};
}

} // namespace actors::detail
