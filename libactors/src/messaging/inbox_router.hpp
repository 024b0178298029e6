#pragma once

#include "collectives/inbox_calls.hpp"
#include "collectives/rank_verdicts.hpp"

#include <deque>
#include <unordered_map>

namespace actors::detail {

class inbox_ledger;

/// A packet of an inbox. In its envelope, `fingerprint` is the inbox and `tag` the sender's rank in
/// the communicator.
struct inbox_packet {
  /// A world rank.
  int peer = 0;
  /// The communicator that the inbox was opened on.
  communicator_id parent = 0;
  owned_packet content;
};

/// Carries packets between a rank's inboxes and its transport. It is for the holder of the engine.
class inbox_router final : public inbox_calls {
public:
  inbox_router(int rank, job_context& job, links& wires, rank_verdicts& verdicts,
               call_listener& listener)
      : rank_(rank), job_(job), wires_(wires), verdicts_(verdicts), listener_(listener) {}

  /// `ledger` is in place between these two. What the judge needs of it stays longer.
  void add(inbox_ledger& ledger) { ledgers_.push_back(&ledger); }
  void forget(inbox_ledger& ledger) noexcept;

  /// Sends a packet, or queues it until the transport has room.
  void send(inbox_packet packet);

  /// Hands the ledgers what has come. Returns whether there was any.
  bool collect();

  /// Sees to it that `on_timer` is called shortly.
  void set_timer();

  /// The verdict that has broken the inboxes on `parent`, or null.
  std::shared_ptr<const verdict> breaker_of(communicator_id parent) const {
    return verdicts_.has_any_broken() ? verdicts_.breaker_of(parent) : nullptr;
  }

  job_context& job() const { return job_; }
  rank_verdicts& verdicts() const { return verdicts_; }
  call_listener& listener() const { return listener_; }

  bool push(pending_call& made) override;
  void remove(pending_call& aborted) override;
  void list(std::vector<pending_call*>& calls) const override;
  const pending_call* any_call() const noexcept override;
  bool is_busy() const override { return !blocked_peers_.empty() && !job_.is_closed; }
  pace advance(bool is_awaited) override;
  bool poll_later() noexcept override;
  void on_timer() override;
  bool may_leave_messages() override;
  void describe(position& where, served_inboxes served) const override;

private:
  /// An inbox that was dropped with no `until_quiet` after its last message.
  struct tombstone {
    inbox_position last;
    std::shared_ptr<const communicator_info> parent;
  };

  inbox_ledger* find(communicator_id inbox) const;
  void deliver(owned_packet& packet);
  bool try_send(inbox_packet& packet);
  bool send_queued(std::deque<inbox_packet>& queue);
  bool give_up_on(std::deque<inbox_packet>& queue) const;

  int rank_;
  job_context& job_;
  links& wires_;
  rank_verdicts& verdicts_;
  call_listener& listener_;

  std::vector<inbox_ledger*> ledgers_;
  std::unordered_map<int, std::deque<inbox_packet>> unsent_;
  /// Those with unsent packets that are still wanted.
  std::vector<int> blocked_peers_;
  std::vector<owned_packet> arrived_;
  bool is_timer_set_ = false;

  std::deque<tombstone> tombstones_;
  bool has_new_tombstone_ = false;
  bool has_forgotten_ = false;
};

} // namespace actors::detail
