#include "messaging/inbox_router.hpp"

#include "messaging/inbox_ledger.hpp"

namespace actors::detail {

void inbox_router::forget(inbox_ledger& ledger) noexcept {
  constexpr std::size_t most_tombstones = 64;
  std::erase(ledgers_, &ledger);
  if (ledger.is_quiet() && !ledger.was_dropped_in_error())
    return;
  job_.failure->guard(rank_, "its engine",
                      [&] { tombstones_.push_back({ledger.describe(), ledger.parent()}); });
  has_new_tombstone_ = true;
  if (tombstones_.size() > most_tombstones) {
    tombstones_.pop_front();
    has_forgotten_ = true;
  }
}

inbox_ledger* inbox_router::find(communicator_id inbox) const {
  auto found = std::ranges::find(ledgers_, inbox, &inbox_ledger::id);
  return found == ledgers_.end() ? nullptr : *found;
}

bool inbox_router::try_send(inbox_packet& packet) {
  return wires_.try_send_to_inbox(packet.peer, packet.content);
}

void inbox_router::send(inbox_packet packet) {
  int peer = packet.peer;
  if (peer == rank_) {
    deliver(packet.content);
    return;
  }
  if (!unsent_.contains(peer) && try_send(packet))
    return;
  std::deque<inbox_packet>& queue = unsent_[peer];
  queue.push_back(std::move(packet));
  if (queue.size() > 1)
    send_queued(queue);
  if (std::ranges::count(blocked_peers_, peer) == 0)
    blocked_peers_.push_back(peer);
}

bool inbox_router::send_queued(std::deque<inbox_packet>& queue) {
  std::size_t before = queue.size();
  while (!queue.empty() && try_send(queue.front()))
    queue.pop_front();
  return queue.size() != before;
}

// A part of the first packet may have left, so it has to go before any that is sent later.
bool inbox_router::give_up_on(std::deque<inbox_packet>& queue) const {
  if (!verdicts_.has_any_broken() || !std::ranges::all_of(queue, [&](const inbox_packet& each) {
        return breaker_of(each.parent) != nullptr;
      }))
    return false;
  queue.resize(1);
  return true;
}

// A packet for an inbox that is gone shows in the counts that the judge compares.
void inbox_router::deliver(owned_packet& packet) {
  if (inbox_ledger* ledger = find(packet.head.fingerprint))
    ledger->accept(packet.head, {std::move(packet.payload), std::static_pointer_cast<parked_buffer>(
                                                                std::move(packet.parcel))});
}

bool inbox_router::collect() {
  wires_.collect_for_inboxes(arrived_);
  if (arrived_.empty())
    return false;
  job_.failure->guard(rank_, "its engine", [&] {
    for (owned_packet& each : arrived_)
      deliver(each);
  });
  arrived_.clear();
  return true;
}

pace inbox_router::advance(bool is_awaited) {
  if (job_.is_closed)
    return pace::idle;
  bool has_moved = false;
  for (inbox_ledger* each : ledgers_)
    has_moved |= each->notice_agreement();
  std::erase_if(blocked_peers_, [&](int peer) {
    std::deque<inbox_packet>& queue = unsent_.at(peer);
    has_moved |= send_queued(queue);
    return queue.empty() ? unsent_.erase(peer) != 0 : give_up_on(queue);
  });
  if (is_awaited)
    has_moved |= collect();
  return has_moved ? pace::moved : pace::idle;
}

void inbox_router::set_timer() {
  if (!is_timer_set_)
    job_.set_timer(rank_);
  is_timer_set_ = true;
}

bool inbox_router::poll_later() noexcept {
  return !is_busy() &&
         (is_timer_set_ || job_.failure->guard(rank_, "its timer", [this] { set_timer(); }));
}

void inbox_router::on_timer() {
  is_timer_set_ = false;
  for (inbox_ledger* each : ledgers_)
    each->on_timer();
}

bool inbox_router::push(pending_call& made) {
  return find(made.inbox->id())->push(made);
}

void inbox_router::remove(pending_call& aborted) {
  find(aborted.inbox->id())->remove(aborted);
}

void inbox_router::list(std::vector<pending_call*>& calls) const {
  for (const inbox_ledger* ledger : ledgers_)
    ledger->for_each_call([&](pending_call& each) { calls.push_back(&each); });
}

const pending_call* inbox_router::any_call() const noexcept {
  const pending_call* found = nullptr;
  for (const inbox_ledger* ledger : ledgers_)
    ledger->for_each_call([&](const pending_call& each) { found = &each; });
  return found;
}

bool inbox_router::may_leave_messages() {
  return std::exchange(has_new_tombstone_, false) ||
         !std::ranges::all_of(ledgers_, &inbox_ledger::is_quiet);
}

void inbox_router::describe(position& where, served_inboxes served) const {
  for (inbox_ledger* each : ledgers_) {
    where.inboxes.push_back(each->describe());
    where.inboxes.back().is_served =
        !each->is_dropped() && std::ranges::count(served, each->id(), &served_inbox::id) != 0;
    each->explain_mismatches(where.calls);
  }
  for (const tombstone& each : tombstones_)
    where.inboxes.push_back(each.last);
  for (inbox_position& each : where.inboxes)
    each.is_broken = each.is_broken || breaker_of(each.parent) != nullptr;
  where.has_forgotten_inboxes = has_forgotten_;
}

} // namespace actors::detail
