#pragma once

#include "protocol/position.hpp"

#include <algorithm>
#include <chrono>
#include <memory>
#include <span>

namespace actors::detail {

class collective_queue;
class device_request;
class served_inbox;

using clock = std::chrono::steady_clock;

/// Whether a poll got anywhere. Of several results, the greatest counts.
enum class pace : std::uint8_t {
  idle,
  /// There is work that the allowed effort does not cover.
  deferred,
  moved,
};

/// How far a send or receive has come with its payload.
struct transfer_progress {
  /// The message's length, which a receive of any length learns from the send.
  std::size_t bytes = 0;
  /// The other end's buffer, where the two share memory or it is lent.
  std::byte* peer_buffer = nullptr;
  /// Between threads: the send has found the receiver far, and so copies all of it.
  bool is_far = false;
  /// Between processes: the send has lent its buffer, to be read by the receive.
  bool is_lent = false;
  /// The bytes that this end has yet to copy, send or receive.
  std::size_t next = 0;
  std::size_t end = 0;
  bool owes_release = false;
  bool awaits_release = false;
  bool owes_refusal = false;
  /// On device memory, where nothing else rides on an announcement: the other end is in a group.
  bool is_peer_in_group = false;
  /// The body has asked to take this receive back; and it has been taken back.
  bool wants_cancel = false;
  bool is_cancelled = false;
  std::exception_ptr thrown = nullptr;
};

/// A time in which a call lacked the announcement of another rank.
struct holdup {
  /// How much of it came after `start`; negative if it was over by then.
  clock::duration since(clock::time_point start) const { return until - std::max(from, start); }

  /// A world rank.
  int rank = 0;
  clock::time_point from;
  clock::time_point until;
};

/// A call from the time that it is made until it is over. A blocking call keeps it on its stack.
struct pending_call {
  enum class stage : std::uint8_t { unposted, posted, complete, aborted };

  pending_call(const call_args& args, std::string_view label, std::source_location site,
               collective_queue& on)
      : made{args, label, site}, queue(&on) {}

  bool is_over() const { return reached >= stage::complete; }
  bool is_observed() const { return posted_at != clock::time_point{}; }

  /// What the ranks agree on.
  const call& announced() const { return host_announcement != nullptr ? *host_announcement : made; }

  call made;
  /// Its communicator, for a send or receive too.
  collective_queue* queue;
  stage reached = stage::unposted;
  call_standing standing = call_standing::open;
  /// Whether it is all of a blocking call, so that the rank starts no other before it is over.
  bool is_blocking = false;
  call_serial serial = 0;
  std::uint64_t sequence = 0;
  call_serial partner = 0;
  /// The next collective on its communicator, or the next call that could not be posted.
  pending_call* next = nullptr;
  /// Both are set for a call on device memory; the second alone for a count of `until_quiet`.
  device_request* device = nullptr;
  const call* host_announcement = nullptr;
  /// For a call on an inbox: a wait for it runs the handlers.
  served_inbox* inbox = nullptr;
  transfer_progress transfer;
  std::shared_ptr<const verdict> aborted_by;
  /// When the body last tested it in vain.
  clock::time_point tested_at;
  /// Set only while the job is observed.
  clock::time_point posted_at;
  holdup held_up;
};

/// The calls of one request.
using call_list = std::span<pending_call>;

/// Is told how calls end. It never throws.
class call_listener {
public:
  virtual void on_complete(pending_call& done) = 0;
  /// A call has met another that it does not agree with.
  virtual void on_disagreement() = 0;
  /// The call threw, as a user's operator may. No peer can touch the call's buffers any more.
  virtual void on_fault(pending_call& spoiled, const std::exception_ptr& thrown) = 0;

protected:
  ~call_listener() = default;
};

} // namespace actors::detail
