#include "collectives/transfer_matcher.hpp"

#include "actors/operators.hpp"
#include "collectives/collective_queue.hpp"
#include "collectives/make_room.hpp"
#include "reduce/copy.hpp"
#include "transport/tuning.hpp"

#include <algorithm>

namespace actors::detail {

namespace {

bool is_send(const pending_call& made) {
  return made.made.args.what == operation::send;
}

bool is_counterpart(const pending_call& mine, const envelope& theirs) {
  return is_send(mine) != (theirs.kind == packet_kind::offer) && mine.made.args.tag == theirs.tag &&
         mine.queue->info()->id == theirs.communicator;
}

/// Gives a receive of any length its buffer. If that throws, the message is let pass unread, so
/// that the sender is released before the receiver fails. Returns whether there is a buffer.
bool size_container(pending_call& mine) {
  call_args& args = mine.made.args;
  if (args.shape == extent::any && args.out.empty() && !mine.transfer.thrown) {
    try {
      args.out = args.parcels.resize(0, mine.transfer.bytes);
    } catch (...) {
      mine.transfer.thrown = std::current_exception();
    }
  }
  return !mine.transfer.thrown;
}

packet_kind announcement_of(const call_args& args) {
  if (args.what == operation::send)
    return packet_kind::offer;
  if (args.shape == extent::at_most)
    return packet_kind::bounded_demand;
  return args.shape == extent::any ? packet_kind::open_demand : packet_kind::demand;
}

bool fits(std::uint64_t sent, packet_kind receive, std::uint64_t room) {
  return receive == packet_kind::open_demand ||
         (receive == packet_kind::bounded_demand ? sent <= room : sent == room);
}

bool is_finished(const transfer_progress& progress) {
  return progress.next == progress.end && !progress.owes_release && !progress.awaits_release;
}

} // namespace

// With this much room, blocking calls allocate nothing however the two ends are timed.
transfer_matcher::transfer_matcher(links& wires, job_context& job, int rank, int peer)
    : links_(wires), job_(job), rank_(rank), route_{peer}, eager_limit_(wires.eager_limit(peer)),
      shares_memory_(wires.shares_memory(peer)) {
  constexpr std::size_t room = 4;
  for (auto* calls : {&unannounced_, &unmatched_, &moving_})
    calls->reserve(room);
  early_.reserve(room);
  early_payloads_.reserve(shares_memory_ ? room * eager_limit_ : 0);
}

// A call moves from list to list without allocating, so no exception leaves it in two or in none.
void transfer_matcher::push(pending_call& made) {
  for (auto* calls : {&unannounced_, &unmatched_, &moving_})
    make_room(*calls, unannounced_.size() + unmatched_.size() + moving_.size() + 1);
  unannounced_.push_back(&made);
  ++posted_;
  has_cancel_work_ |= made.transfer.wants_cancel;
}

// An announcement counts as received only once it has had its chance to match. Otherwise a position
// could show a call as open while its other end is already copying.
traffic transfer_matcher::counters() const {
  auto is_about_to_match = [this](const early_notice& notice) {
    return std::ranges::any_of(unannounced_,
                               [&](auto* mine) { return is_counterpart(*mine, notice.head); });
  };
  return {route_.peer, posted_, received_ - std::ranges::count_if(early_, is_about_to_match)};
}

void transfer_matcher::remove(pending_call& aborted) {
  posted_ -= std::erase(unannounced_, &aborted);
  std::erase(unmatched_, &aborted);
  std::erase(moving_, &aborted);
}

pace transfer_matcher::advance(effort allowed, call_listener& listener) {
  pace result = has_cancel_work_ ? advance_cancels(listener) : pace::idle;
  while (!unannounced_.empty() && announce(*unannounced_.front(), listener)) {
    unannounced_.erase(unannounced_.begin());
    result = pace::moved;
  }
  if (std::optional<packet_view> packet = links_.peek(route_)) {
    if (!read_packet(*packet, allowed, listener))
      return std::max(result, pace::deferred);
    links_.pop(route_);
    result = pace::moved;
  }
  return moving_.empty() ? result : std::max(result, move_payloads(allowed, listener));
}

bool transfer_matcher::announce(pending_call& made, call_listener& listener) {
  const call_args& args = made.announced().args;
  envelope head{.kind = announcement_of(args),
                .tag = args.tag,
                .communicator = made.queue->info()->id,
                .serial = made.serial,
                .fingerprint = made.made.fingerprint,
                .bytes = made.announced().part_bytes()};
  const std::byte* address = is_send(made) ? args.in.data() : args.out.data();
  std::span<const std::byte> payload;
  if (head.bytes <= eager_limit_)
    payload = args.in;
  else if (shares_memory_)
    payload = std::as_bytes(std::span{&address, 1});
  if (!links_.try_send(route_, head, payload))
    return false;

  auto notice = std::ranges::find_if(
      early_, [&](const early_notice& each) { return is_counterpart(made, each.head); });
  if (notice == early_.end()) {
    unmatched_.push_back(&made);
    return true;
  }
  auto stored = early_payloads_.begin() + static_cast<std::ptrdiff_t>(notice->offset);
  match(made, notice->head, {stored, notice->length}, listener);
  erase_notice(notice);
  return true;
}

transfer_matcher::notice_iterator transfer_matcher::erase_notice(notice_iterator notice) {
  auto stored = early_payloads_.begin() + static_cast<std::ptrdiff_t>(notice->offset);
  early_payloads_.erase(stored, stored + static_cast<std::ptrdiff_t>(notice->length));
  for (auto later = notice + 1; later != early_.end(); ++later)
    later->offset -= notice->length;
  return early_.erase(notice);
}

bool transfer_matcher::read_packet(const packet_view& packet, effort allowed,
                                   call_listener& listener) {
  const envelope& head = packet.head;
  if (head.kind == packet_kind::data || head.kind == packet_kind::release) {
    auto found = std::ranges::find(moving_, head.serial, &pending_call::serial);
    if (found == moving_.end() || (*found)->standing != call_standing::matched)
      return true;
    pending_call& mine = **found;
    if (head.kind == packet_kind::release) {
      mine.transfer.awaits_release = false;
      return true;
    }
    if (allowed == effort::brief && mine.transfer.bytes > tuning::brief_bytes)
      return false;
    if (size_container(mine))
      copy_bytes(mine.made.args.out.data() + mine.transfer.next, packet.payload.data(),
                 packet.payload.size());
    mine.transfer.next = std::min(mine.transfer.end, mine.transfer.next + packet.payload.size());
    return true;
  }
  if (head.kind == packet_kind::retraction || head.kind == packet_kind::retracted) [[unlikely]] {
    read_retraction(head, listener);
    return true;
  }

  auto mine = std::ranges::find_if(
      unmatched_, [&](const pending_call* each) { return is_counterpart(*each, head); });
  if (mine != unmatched_.end()) {
    match(**mine, head, packet.payload, listener);
    unmatched_.erase(mine);
  } else {
    make_room(early_, early_.size() + 1);
    make_room(early_payloads_, early_payloads_.size() + packet.payload.size());
    early_.push_back({head, early_payloads_.size(), packet.payload.size()});
    append_bytes(early_payloads_, packet.payload);
  }
  ++received_;
  return true;
}

void transfer_matcher::match(pending_call& mine, const envelope& theirs,
                             std::span<const std::byte> payload, call_listener& listener) {
  moving_.push_back(&mine);
  mine.partner = theirs.serial;
  bool is_open = mine.made.args.shape == extent::any || theirs.kind == packet_kind::open_demand;
  std::size_t own_bytes = mine.announced().part_bytes();
  if (theirs.fingerprint != mine.made.fingerprint ||
      !(is_send(mine) ? fits(own_bytes, theirs.kind, theirs.bytes)
                      : fits(theirs.bytes, announcement_of(mine.made.args), own_bytes))) {
    mine.standing = call_standing::mismatched;
    listener.on_disagreement();
    return;
  }

  mine.standing = call_standing::matched;
  if (mine.is_observed()) [[unlikely]]
    mine.held_up = {route_.peer, mine.posted_at, clock::now()};
  transfer_progress& progress = mine.transfer;
  progress.bytes = is_send(mine) ? own_bytes : theirs.bytes;
  if (const call_args& args = mine.made.args; args.received != nullptr)
    *args.received = progress.bytes / args.type->size;
  if (mine.device != nullptr) [[unlikely]] {
    progress.is_peer_in_group = !payload.empty();
  } else if (progress.bytes <= eager_limit_) {
    if (!is_send(mine) && size_container(mine))
      copy_bytes(mine.made.args.out.data(), payload.data(), progress.bytes);
  } else if (!shares_memory_) {
    progress.end = progress.bytes;
  } else {
    // The receiver copies up to the middle and the sender from there, if it copies at all.
    bool is_split = !is_open && progress.bytes >= tuning::split_copy_bytes;
    std::size_t middle =
        is_split ? progress.bytes / 2 / tuning::cache_line * tuning::cache_line : progress.bytes;
    if (!payload.empty())
      progress.peer_buffer = load_element<std::byte*>(payload.data());
    progress.next = is_send(mine) ? middle : 0;
    progress.end = is_send(mine) ? progress.bytes : middle;
    progress.owes_release = is_split || !is_send(mine);
    progress.awaits_release = is_split || is_send(mine);
  }
}

pace transfer_matcher::move_payload(pending_call& mine, effort allowed) {
  transfer_progress& progress = mine.transfer;
  const call_args& args = mine.made.args;
  if (progress.next == progress.end) {
    if (!progress.owes_release ||
        !links_.try_send(route_, {.kind = packet_kind::release, .serial = mine.partner}, {}))
      return pace::idle;
    progress.owes_release = false;
    return pace::moved;
  }
  if (!shares_memory_ && !is_send(mine))
    return pace::idle;
  if (allowed == effort::brief && progress.bytes > tuning::brief_bytes)
    return pace::deferred;

  std::size_t length = std::min(progress.end - progress.next,
                                shares_memory_ ? tuning::step_bytes : links_.piece_bytes());
  if (!shares_memory_) {
    if (!links_.try_send(route_, {.serial = mine.partner}, args.in.subspan(progress.next, length)))
      return pace::idle;
  } else if (is_send(mine)) {
    copy_bytes(progress.peer_buffer + progress.next, args.in.data() + progress.next, length);
  } else if (size_container(mine)) {
    copy_bytes(args.out.data() + progress.next, progress.peer_buffer + progress.next, length);
  }
  progress.next += length;
  return pace::moved;
}

// One payload moves in each poll, so that a poll stays short however many are under way.
pace transfer_matcher::move_payloads(effort allowed, call_listener& listener) {
  pace result = pace::idle;
  for (pending_call* mine : moving_)
    if (result != pace::moved && mine->standing == call_standing::matched)
      result = std::max(result, move_payload(*mine, allowed));
  std::erase_if(moving_, [&](pending_call* mine) {
    if (mine->standing != call_standing::matched || !is_finished(mine->transfer))
      return false;
    result = pace::moved;
    if (mine->transfer.thrown) {
      listener.on_fault(*mine, mine->transfer.thrown);
      return false;
    }
    listener.on_complete(*mine);
    return true;
  });
  return result;
}

} // namespace actors::detail
