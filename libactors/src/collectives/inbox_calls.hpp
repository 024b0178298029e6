#pragma once

#include "collectives/pending_call.hpp"

#include <vector>

namespace actors::detail {

/// An inbox as a wait sees it.
class served_inbox {
public:
  virtual ~served_inbox() = default;

  virtual communicator_id id() const = 0;

  /// Under the engine's lock: whether messages are ready for its handlers.
  virtual bool has_messages() const = 0;

  /// For the body, without the lock: runs the handlers on about one batch, and sends all that is
  /// still being batched. Throws `group_error`.
  virtual void serve() = 0;
};

using served_inboxes = std::span<served_inbox* const>;

/// All that the engine knows of a rank's inboxes. Only its holder calls these.
class inbox_calls {
public:
  virtual ~inbox_calls() = default;

  /// Takes on a call that awaits a handler. Returns false if it is complete already.
  virtual bool push(pending_call& made) = 0;
  virtual void remove(pending_call& aborted) = 0;
  virtual void list(std::vector<pending_call*>& calls) const = 0;
  virtual const pending_call* any_call() const noexcept = 0;

  /// Whether packets wait for room in the transport.
  virtual bool is_busy() const = 0;

  /// Sends what it can, and takes what has come if any of it `is_awaited`.
  virtual pace advance(bool is_awaited) = 0;

  /// Sets the timer, and returns true, unless its next step needs the doorbell.
  virtual bool poll_later() noexcept = 0;
  virtual void on_timer() = 0;

  /// For the end of a body: whether some message of it has no `until_quiet` after it.
  virtual bool may_leave_messages() = 0;

  /// Fills in its part of a position that has its calls.
  virtual void describe(position& where, served_inboxes served) const = 0;
};

} // namespace actors::detail
