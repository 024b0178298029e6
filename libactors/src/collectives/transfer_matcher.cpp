#include "collectives/transfer_matcher.hpp"

#include "actors/operators.hpp"
#include "collectives/collective_queue.hpp"
#include "collectives/make_room.hpp"
#include "reduce/copy.hpp"
#include "transport/tuning.hpp"

#include <algorithm>
#include <cstring>

namespace actors::detail {

namespace {

bool is_send(const pending_call& made) {
  return made.made.args.what == operation::send;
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

void take_data(pending_call& mine, std::span<const std::byte> data) {
  transfer_progress& progress = mine.transfer;
  if (!progress.thrown)
    copy_payload(mine.made.args.out.data() + progress.next, data.data(), data.size(),
                 outgrows_caches(progress.bytes));
  progress.next = std::min(progress.end, progress.next + data.size());
}

/// Takes the data packets of one receive from where the network has put them.
struct data_reader final : packet_reader {
  explicit data_reader(pending_call& matched) : receive(matched) {}

  bool read(const packet_view& packet) noexcept override {
    has_met_other = packet.head.kind != packet_kind::data || packet.head.serial != receive.serial;
    if (!has_met_other)
      take_data(receive, packet.payload);
    return !has_met_other;
  }

  pending_call& receive;
  bool has_met_other = false;
};

} // namespace

match_key transfer_matcher::own_call::key() const {
  return {made->queue->info()->id, made->made.args.tag, is_send(*made)};
}

// With this much room, blocking calls allocate nothing however the two ends are timed.
transfer_matcher::transfer_matcher(links& wires, job_context& job, int rank, int peer)
    : links_(wires), job_(job), rank_(rank), route_{peer}, eager_limit_(wires.eager_limit(peer)),
      shares_memory_(wires.shares_memory(peer)), arenas_(wires.arenas_with(peer)) {
  constexpr std::size_t room = 4;
  for (auto* calls : {&unannounced_, &unmatched_, &moving_, &short_steps_, &long_steps_})
    calls->make_room(room / 2);
  early_.make_room(room / 2);
  early_payloads_.reserve(shares_memory_ ? room * eager_limit_ : 0);
}

// A call moves from list to list without allocating, so no exception leaves it in two or in none.
void transfer_matcher::push(pending_call& made) {
  if (std::size_t count = unannounced_.size() + unmatched_.size() + moving_.size() + 1;
      count > room_) [[unlikely]] {
    for (auto* calls : {&unannounced_, &unmatched_, &moving_, &short_steps_, &long_steps_})
      calls->make_room(count);
    room_ = count;
  }
  if (made.transfer.wants_cancel) [[unlikely]]
    note_cancel(made);
  unannounced_.push({&made});
  ++posted_;
}

// An announcement counts as received only once it has had its chance to match. Otherwise a position
// could show a call as open while its other end is already copying.
traffic transfer_matcher::counters() const {
  std::uint64_t about_to_match = 0;
  early_.for_each([&](const early_notice& notice) {
    about_to_match += unannounced_.find(notice.key().counterpart()) != nullptr ? 1 : 0;
  });
  return {route_.peer, posted_, received_ - about_to_match};
}

void transfer_matcher::remove(pending_call& aborted) {
  posted_ -= unannounced_.find(aborted.serial) != nullptr ? 1 : 0;
  for (auto* calls : {&unannounced_, &unmatched_, &moving_, &short_steps_, &long_steps_})
    if (own_call* found = calls->find(aborted.serial))
      calls->erase(*found);
}

const pending_call* transfer_matcher::any_call() const {
  for (const auto* calls : {&unannounced_, &unmatched_, &moving_})
    if (!calls->empty())
      return calls->front().made;
  return nullptr;
}

pace transfer_matcher::advance(effort allowed, call_listener& listener) {
  pace result = has_cancel_work_ ? advance_cancels(listener) : pace::idle;
  while (!unannounced_.empty() && announce(*unannounced_.front().made, listener)) {
    unannounced_.erase(unannounced_.front());
    result = pace::moved;
  }
  pace reading = read_next(allowed, listener);
  result = std::max(result, reading);
  if (moving_.empty() || reading == pace::deferred)
    return result;
  return std::max(result, move_payloads(allowed, listener));
}

pace transfer_matcher::read_next(effort allowed, call_listener& listener) {
  if (!moving_.empty() && !shares_memory_ && allowed == effort::full) {
    if (pending_call& oldest = *moving_.front().made;
        oldest.standing == call_standing::matched && !oldest.made.args.out.empty()) {
      data_reader reader{oldest};
      if (links_.try_read(route_, reader)) {
        if (is_finished(oldest.transfer))
          conclude(moving_.front(), listener);
        return pace::moved;
      }
      if (!reader.has_met_other)
        return pace::idle;
    }
  }
  std::optional<packet_view> packet = links_.peek(route_);
  if (!packet)
    return pace::idle;
  if (!read_packet(*packet, allowed, listener))
    return pace::deferred;
  links_.pop(route_);
  return pace::moved;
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
  std::optional<std::uint64_t> loan;
  std::span<const std::byte> payload;
  if (head.bytes <= eager_limit_) {
    payload = args.in;
  } else if (shares_memory_) {
    made.transfer.is_far =
        is_send(made) && head.bytes >= tuning::streaming_bytes && links_.is_far(route_.peer);
    head.is_far = made.transfer.is_far;
    payload = std::as_bytes(std::span{&address, 1});
  } else if (is_send(made) && head.bytes >= tuning::lending_bytes) {
    loan = arenas_.offset_of(address);
    made.transfer.is_lent = loan.has_value();
    if (loan)
      payload = std::as_bytes(std::span{&*loan, 1});
  }
  if (!links_.try_send(route_, head, payload))
    return false;

  early_notice* notice = early_.find(own_call{&made}.key().counterpart());
  if (notice == nullptr) {
    unmatched_.push({&made});
    return true;
  }
  match(made, notice->head, {early_payloads_.data() + notice->offset, notice->length}, listener);
  early_.erase(*notice);
  return true;
}

void transfer_matcher::keep_notice(const packet_view& packet) {
  early_.make_room(early_.size() + 1);
  if (early_.empty())
    early_payloads_.clear();
  if (early_payloads_.size() + packet.payload.size() > early_payloads_.capacity()) [[unlikely]]
    pack_early_payloads(packet.payload.size());
  early_.push({packet.head, early_payloads_.size(), packet.payload.size()});
  append_bytes(early_payloads_, packet.payload);
}

// It leaves free room in proportion to its work, so that it is not needed again soon.
void transfer_matcher::pack_early_payloads(std::size_t more) {
  std::size_t used = 0;
  early_.for_each([&](early_notice& each) {
    if (each.length != 0)
      std::memmove(early_payloads_.data() + used, early_payloads_.data() + each.offset,
                   each.length);
    each.offset = used;
    used += each.length;
  });
  early_payloads_.resize(used);
  make_room(early_payloads_, used + used / 2 + early_.size() + more);
}

bool transfer_matcher::read_packet(const packet_view& packet, effort allowed,
                                   call_listener& listener) {
  const envelope& head = packet.head;
  if (head.kind == packet_kind::data || head.kind == packet_kind::release ||
      head.kind == packet_kind::refusal) {
    own_call* found = moving_.find(head.serial);
    if (found == nullptr || found->made->standing != call_standing::matched)
      return true;
    pending_call& mine = *found->made;
    transfer_progress& progress = mine.transfer;
    if (head.kind != packet_kind::data) {
      read_answer(mine, head.kind);
    } else {
      if (allowed == effort::brief && progress.bytes > tuning::brief_bytes)
        return false;
      size_container(mine);
      take_data(mine, packet.payload);
    }
    if (is_finished(progress))
      conclude(*found, listener);
    return true;
  }
  if (head.kind == packet_kind::retraction || head.kind == packet_kind::retracted) [[unlikely]] {
    read_retraction(head, listener);
    return true;
  }

  if (own_call* mine = unmatched_.find(early_notice{head}.key().counterpart())) {
    match(*mine->made, head, packet.payload, listener);
    unmatched_.erase(*mine);
  } else {
    keep_notice(packet);
  }
  ++received_;
  return true;
}

void transfer_matcher::read_answer(pending_call& mine, packet_kind answer) {
  transfer_progress& progress = mine.transfer;
  progress.awaits_release = false;
  if (!progress.is_lent || !is_send(mine))
    return;
  if (answer == packet_kind::release) {
    progress.owes_release = true;
  } else {
    progress.is_lent = false;
    progress.end = progress.bytes;
  }
  queue_step(mine);
}

void transfer_matcher::match(pending_call& mine, const envelope& theirs,
                             std::span<const std::byte> payload, call_listener& listener) {
  mine.partner = theirs.serial;
  bool is_open = mine.made.args.shape == extent::any || theirs.kind == packet_kind::open_demand;
  std::size_t own_bytes = mine.announced().part_bytes();
  if (theirs.fingerprint != mine.made.fingerprint ||
      !(is_send(mine) ? fits(own_bytes, theirs.kind, theirs.bytes)
                      : fits(theirs.bytes, announcement_of(mine.made.args), own_bytes))) {
    mine.standing = call_standing::mismatched;
    moving_.push({&mine});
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
  } else {
    progress.is_far = !is_open && (progress.is_far || theirs.is_far);
    plan_payload(mine, payload, is_open);
  }

  if (is_finished(progress) && !progress.thrown) {
    listener.on_complete(mine);
    return;
  }
  moving_.push({&mine});
  if (is_finished(progress))
    listener.on_fault(mine, progress.thrown);
  else if (has_own_step(mine))
    queue_step(mine);
}

void transfer_matcher::plan_payload(pending_call& mine, std::span<const std::byte> payload,
                                    bool is_open) {
  transfer_progress& progress = mine.transfer;
  if (!shares_memory_) {
    if (!is_send(mine) && !payload.empty()) {
      const std::byte* lent = arenas_.at(load_element<std::uint64_t>(payload.data()));
      progress.peer_buffer = const_cast<std::byte*>(lent);
      progress.owes_refusal = lender_.is_far_from(lent);
      progress.is_lent = progress.owes_release = !progress.owes_refusal;
    }
    progress.awaits_release = progress.is_lent;
    progress.end = progress.is_lent && is_send(mine) ? 0 : progress.bytes;
    return;
  }
  // The receiver copies up to the middle and the sender from there, if it copies at all.
  bool is_split = !is_open && progress.bytes >= tuning::split_copy_bytes;
  std::size_t middle =
      is_split ? progress.bytes / 2 / tuning::cache_line * tuning::cache_line : progress.bytes;
  if (progress.is_far)
    middle = 0;
  if (!payload.empty())
    progress.peer_buffer = load_element<std::byte*>(payload.data());
  progress.next = is_send(mine) ? middle : 0;
  progress.end = is_send(mine) ? progress.bytes : middle;
  progress.owes_release = progress.next != progress.end;
  progress.awaits_release = progress.end - progress.next != progress.bytes;
}

void transfer_matcher::queue_step(pending_call& mine) {
  (mine.transfer.bytes > tuning::brief_bytes ? long_steps_ : short_steps_).push({&mine});
}

bool transfer_matcher::has_own_step(const pending_call& mine) const {
  const transfer_progress& progress = mine.transfer;
  return progress.owes_release || progress.owes_refusal ||
         (progress.next != progress.end && (shares_memory_ || is_send(mine)));
}

void transfer_matcher::conclude(own_call& finished, call_listener& listener) {
  pending_call& mine = *finished.made;
  if (mine.transfer.thrown) {
    listener.on_fault(mine, mine.transfer.thrown);
    return;
  }
  moving_.erase(finished);
  listener.on_complete(mine);
}

pace transfer_matcher::move_payload(pending_call& mine, effort allowed) {
  transfer_progress& progress = mine.transfer;
  const call_args& args = mine.made.args;
  if (progress.next == progress.end || progress.owes_refusal) {
    packet_kind answer = progress.owes_refusal ? packet_kind::refusal : packet_kind::release;
    if (!links_.try_send(route_, {.kind = answer, .serial = mine.partner}, {}))
      return pace::idle;
    progress.owes_release = progress.owes_refusal = false;
    return pace::moved;
  }
  if (allowed == effort::brief && progress.bytes > tuning::brief_bytes)
    return pace::deferred;

  bool is_direct = shares_memory_ || progress.is_lent;
  std::size_t length =
      std::min(progress.end - progress.next, is_direct ? tuning::step_bytes : links_.piece_bytes());
  if (!is_direct) {
    if (!links_.try_send(route_, {.serial = mine.partner}, args.in.subspan(progress.next, length)))
      return pace::idle;
  } else if (is_send(mine)) {
    copy_payload(progress.peer_buffer + progress.next, args.in.data() + progress.next, length,
                 progress.is_far);
  } else if (size_container(mine)) {
    copy_bytes(args.out.data() + progress.next, progress.peer_buffer + progress.next, length);
  }
  progress.next += length;
  return pace::moved;
}

// One payload moves in each poll, so that a poll stays short however many are under way.
pace transfer_matcher::move_payloads(effort allowed, call_listener& listener) {
  pace result = pace::idle;
  for (auto* steps : {&short_steps_, &long_steps_}) {
    if (steps->empty())
      continue;
    pending_call& mine = *steps->front().made;
    result = std::max(result, move_payload(mine, allowed));
    if (!has_own_step(mine))
      steps->erase(steps->front());
    if (is_finished(mine.transfer))
      conclude(*moving_.find(mine.serial), listener);
    if (result == pace::moved)
      break;
  }
  return result;
}

} // namespace actors::detail
