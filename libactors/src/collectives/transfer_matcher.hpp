#pragma once

#include "collectives/job_context.hpp"
#include "collectives/match_queue.hpp"
#include "collectives/pending_call.hpp"
#include "transport/channel.hpp"
#include "transport/distance.hpp"
#include "transport/links.hpp"

#include <vector>

namespace actors::detail {

/// One rank's sends to and receives from one peer.
///
/// Both ends announce their calls, and each matches its own against the other's by the same rule:
/// the oldest with the same communicator and tag. So both learn of a match, or of a mismatch,
/// without an acknowledgement. A small payload rides on the send's announcement. A larger one moves
/// only after the match: straight between the buffers if the ends share memory, else in data
/// packets.
///
/// A send to another process of the host may instead lend its buffer. The receive reads it and
/// sends a `release`, which the send returns, to confirm that it has not left the call meanwhile. A
/// receive that finds the lender far answers with a `refusal`, and gets data packets after all.
///
/// A receive that has been announced may already be matched at the other end, so only that end can
/// cancel it. The receiver sends a `retraction`, and goes on matching as before. If the sender
/// still holds the announcement unmatched, it drops it as it sends `retracted`. Otherwise its offer
/// is already in the stream, and is the answer. Offers and `retracted` share one ordered stream, so
/// the two ends drop the receive between the same two offers.
class transfer_matcher {
public:
  transfer_matcher(links& wires, job_context& job, int rank, int peer);

  int peer() const { return route_.peer; }

  /// Whether it needs no polling.
  bool empty() const {
    return unannounced_.empty() && unmatched_.empty() && moving_.empty() && !has_cancel_work_ &&
           retractions_due_ <= 0;
  }

  bool shares_buffers() const { return shares_memory_; }
  traffic counters() const;

  /// If one of these throws, the step that threw has not been taken.
  void push(pending_call& made);
  pace advance(effort allowed, call_listener& listener);

  /// The body wants to take back one of its calls.
  void note_cancel(const pending_call& receive) {
    wanted_back_.push_back(receive.serial);
    has_cancel_work_ = true;
  }

  /// The peer's `retraction_notice` has come, which may be before or after its `retraction`.
  void expect_retraction() { ++retractions_due_; }

  /// Takes out a call that is not matched, that has faulted, or whose peer is lost.
  void remove(pending_call& aborted);

  template <class Visit>
  void for_each(Visit visit) const {
    for (auto* calls : {&unannounced_, &unmatched_, &moving_})
      calls->for_each([&](own_call each) { visit(*each.made); });
  }

  /// One of its calls, or null.
  const pending_call* any_call() const;

private:
  struct own_call {
    pending_call* made = nullptr;

    explicit operator bool() const { return made != nullptr; }
    match_key key() const;
    call_serial serial() const { return made->serial; }
  };

  /// An announcement that came before the call that it is for.
  struct early_notice {
    envelope head;
    /// Where its payload is in `early_payloads_`.
    std::size_t offset = 0;
    std::size_t length = 0;

    explicit operator bool() const { return head.kind != packet_kind::data; }
    match_key key() const { return {head.communicator, head.tag, head.kind == packet_kind::offer}; }
    call_serial serial() const { return head.serial; }
  };

  bool announce(pending_call& made, call_listener& listener);
  pace read_next(effort allowed, call_listener& listener);
  bool read_packet(const packet_view& packet, effort allowed, call_listener& listener);
  void match(pending_call& mine, const envelope& theirs, std::span<const std::byte> payload,
             call_listener& listener);
  void plan_payload(pending_call& mine, std::span<const std::byte> payload, bool is_open);
  void queue_step(pending_call& mine);
  void read_answer(pending_call& mine, packet_kind answer);
  void keep_notice(const packet_view& packet);
  void pack_early_payloads(std::size_t more);
  void conclude(own_call& finished, call_listener& listener);
  bool has_own_step(const pending_call& mine) const;
  pace move_payload(pending_call& mine, effort allowed);
  pace move_payloads(effort allowed, call_listener& listener);

  pace advance_cancels(call_listener& listener);
  bool begin_cancels(call_listener& listener);
  void read_retraction(const envelope& head, call_listener& listener);

  links& links_;
  job_context& job_;
  int rank_;
  route route_;
  std::size_t eager_limit_;
  bool shares_memory_;
  arena_view arenas_;
  distance_gauge lender_;
  std::uint64_t posted_ = 0;
  std::uint64_t received_ = 0;
  /// How many calls each queue is known to have room for.
  std::size_t room_ = 0;
  /// Mismatched and faulted calls stay in `moving_`, untouched. Searching a queue may index it.
  mutable match_queue<own_call> unannounced_;
  mutable match_queue<own_call> unmatched_;
  mutable match_queue<own_call> moving_;
  /// Those of `moving_` whose next step is this end's, by whether a brief effort covers it.
  match_queue<own_call> short_steps_;
  match_queue<own_call> long_steps_;
  mutable match_queue<early_notice> early_;
  std::vector<std::byte> early_payloads_;

  bool has_cancel_work_ = false;
  /// The receives that the body has asked to cancel since the last poll.
  std::vector<call_serial> wanted_back_;
  /// The peer's receives that it wants back, and that have yet to be answered.
  std::vector<call_serial> unanswered_retractions_;
  /// The receives whose retractions the peer has been told to expect, and that are not yet sent.
  std::vector<call_serial> unsent_retractions_;
  /// The peer's notices, less its retractions.
  std::int64_t retractions_due_ = 0;
};

} // namespace actors::detail
