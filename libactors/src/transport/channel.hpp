#pragma once

#include "protocol/call.hpp"

#include <optional>

namespace actors::detail {

/// How much work a step may take on.
enum class effort : std::uint8_t {
  /// Next to none, and no user's code: the caller has promised to return at once.
  brief,
  full,
};

/// How a collective stands after a step.
enum class step_result : std::uint8_t {
  /// It needs a peer to act. The rank's doorbell rings once there is more to do.
  blocked,
  /// It moved, and can be stepped again.
  moved,
  /// Its next step is too much for a brief effort.
  deferred,
  complete,
  /// It will never complete. The supervisor has to find out why.
  disagreed,
};

/// Whether the inputs of a call among `members` can ride on announcements with `room` bytes each.
inline bool rides(const call& made, int members, std::size_t room) {
  return made.args.shape == extent::fixed && made.input_bytes(members) <= room;
}

/// One member's means of carrying out a communicator's collectives, one at a time and in order.
///
/// It announces the call, agrees on it, and only then touches buffers. Once a call is agreed, its
/// owner must step it to the end. A call that is not agreed may be left as it is, provided that it
/// never will be; the channel is of no more use then.
class channel {
public:
  virtual ~channel() = default;

  /// Announces `made`, which must outlive its steps.
  virtual void begin(const call& made) = 0;

  /// Throws what a user's operator or a container threw, once no peer can touch the buffers.
  virtual step_result advance(effort allowed) = 0;

  /// Whether members touch each other's buffers. If not, one may leave even an agreed call.
  virtual bool shares_buffers() const { return false; }

  /// Once the call is agreed, the member that came last. A flat board cannot tell.
  virtual std::optional<int> last_arrival() const { return std::nullopt; }
};

} // namespace actors::detail
