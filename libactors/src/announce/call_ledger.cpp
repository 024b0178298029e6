#include "announce/call_ledger.hpp"

#include "actors/detail/hash.hpp"
#include "actors/error.hpp"
#include "protocol/dispute.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

#include <bit>

namespace actors::detail {

namespace {

constexpr std::size_t most_retired = 64;

/// A rank may be thousands of calls ahead, and the judge needs only the first and those awaited.
constexpr std::size_t most_listed = 32;

} // namespace

communicator_id call_ledger::open(std::uint64_t key, std::string_view name,
                                  std::span<const int> ranks) {
  auto refusal = [&](std::string_view problem) {
    return usage_error{fmt::format("communicator {} {}", in_quotes(name), problem)};
  };
  communicator_id id = mix(0, key);
  for (int rank : ranks) {
    if (rank < 0 || rank >= size_)
      throw refusal(fmt::format("has rank {}, in a job of {}", rank, size_));
    id = mix(id, rank);
  }
  auto own = std::ranges::find(ranks, rank_);
  auto info = std::make_shared<communicator_info>(
      communicator_info{id, std::string{name}, {ranks.begin(), ranks.end()}});
  if (own == ranks.end())
    throw refusal(fmt::format("lacks rank {}, which opens it", rank_));
  if (ascending(info->ranks).size() != ranks.size())
    throw refusal("has a rank twice");
  if (communicators_.contains(id) ||
      std::ranges::any_of(retired_, [&](const membership& each) { return each.info->id == id; }))
    throw refusal("has the key and the members of an earlier one");
  communicators_.emplace(id, entry{{std::move(info), static_cast<int>(own - ranks.begin())}});
  return id;
}

call_ledger::entry& call_ledger::open_entry(communicator_id id) {
  if (last_used_ != nullptr && last_used_->stream.info().id == id)
    return *last_used_;
  auto found = communicators_.find(id);
  if (found == communicators_.end() || found->second.is_closed)
    throw usage_error{"the communicator is not open"};
  last_used_ = &found->second;
  return found->second;
}

void call_ledger::rename(communicator_id id, std::string_view name) {
  open_entry(id).stream.rename(name);
}

void call_ledger::close(communicator_id id) {
  entry& closed = open_entry(id);
  closed.is_closed = true;
  last_used_ = nullptr;
  if (!closed.is_busy)
    retire(closed);
}

void call_ledger::retire(const entry& closed) {
  membership& last = retired_.emplace_back(closed.stream.standing());
  last.dropped = true;
  communicators_.erase(last.info->id);
  if (retired_.size() > most_retired)
    retired_.pop_front();
}

announcement& call_ledger::add(communicator_id id, const actors_call& call) {
  entry& on = open_entry(id);
  if (spare_.empty()) {
    spare_.reserve(std::bit_ceil(all_.size() + 1));
    spare_.push_back(&all_.emplace_back());
  }
  announcement& made = *spare_.back();
  made.assign(call, on.stream.member(), static_cast<int>(on.stream.info().ranks.size()));
  if (!on.is_busy)
    busy_.push_back(&on);
  on.is_busy = true;
  on.stream.push(made);
  spare_.pop_back();
  ++outstanding_;
  made.serial = ++last_serial_;
  made.holders = 2;
  history_place_ = history_place_ + 1 == history_.size() ? 0 : history_place_ + 1;
  if (announcement* forgotten = std::exchange(history_[history_place_], &made))
    release(*forgotten);
  return made;
}

void call_ledger::release(announcement& held) {
  if (--held.holders == 0)
    spare_.push_back(&held);
}

announcement* call_ledger::find(const actors_ticket& ticket) const {
  auto found = communicators_.find(ticket.communicator);
  return found != communicators_.end() ? found->second.stream.find(ticket.sequence) : nullptr;
}

bool call_ledger::advance(links& wires) {
  bool has_dispute = false;
  for (std::size_t at = 0; at < busy_.size();) {
    entry& each = *busy_[at];
    has_dispute = each.stream.advance(wires) || has_dispute;
    for (; announcement* agreed = each.stream.take_agreed(); --outstanding_)
      release(*agreed);
    if (!each.stream.is_quiet()) {
      ++at;
      continue;
    }
    each.is_busy = false;
    busy_[at] = busy_.back();
    busy_.pop_back();
    if (each.is_closed)
      retire(each);
  }
  return has_dispute;
}

call_serial call_ledger::oldest_outstanding() const {
  call_serial oldest = 0;
  for (const entry* each : busy_)
    if (const auto& calls = each->stream.outstanding(); !calls.empty())
      oldest = oldest == 0 ? calls.front()->serial : std::min(oldest, calls.front()->serial);
  return oldest;
}

call_ledger::waiters call_ledger::current_waiters() const {
  waiters found;
  for (const entry* each : busy_) {
    for (const announcement* call : each->stream.outstanding()) {
      if (!call->waiter.lasts())
        found.has_unseen = found.has_unseen || call->style == ACTORS_QUEUED;
      else if (std::ranges::count(found.stays, call->waiter) == 0)
        found.stays.push_back(call->waiter);
    }
  }
  return found;
}

void call_ledger::describe(position& where, std::size_t history_length, site_lookup lookup,
                           const standstill& still, bool is_held) const {
  where.last_serial = last_serial_;
  where.has_called = last_serial_ != 0;
  where.memberships.insert(where.memberships.end(), retired_.begin(), retired_.end());
  for (const auto& [id, each] : communicators_) {
    membership& part = where.memberships.emplace_back(each.stream.standing());
    part.dropped = each.is_closed;
    part.is_abridged = each.stream.outstanding().size() > most_listed;
  }
  describe_calls(where, lookup, still, is_held);
  describe_history(where, history_length, lookup);
}

// A rank that is not at a standstill counts as polling: it keeps late ranks in view, and is never
// deadlocked. One that is goes on as soon as any of its threads does.
void call_ledger::describe_calls(position& where, site_lookup lookup, const standstill& still,
                                 bool is_held) const {
  std::vector<std::vector<call_serial>> by_stay(still.stays.size());
  std::vector<call_serial> awaited;
  for (const entry* each : busy_) {
    std::size_t place = 0;
    bool has_queued = false;
    for (const announcement* call : each->stream.outstanding()) {
      bool is_awaited = call->waiter.lasts() || (is_held && place == 0) ||
                        (call->style == ACTORS_QUEUED && !std::exchange(has_queued, true));
      if (place++ < most_listed || is_awaited)
        where.calls.push_back(
            {call->serial, call->ticket.communicator, call->ticket.sequence, call->record(lookup)});
      if (is_awaited)
        awaited.push_back(call->serial);
      if (auto own = std::ranges::find(still.stays, call->waiter); own != still.stays.end())
        by_stay[own - still.stays.begin()].push_back(call->serial);
    }
  }
  if (awaited.empty())
    return;
  std::ranges::sort(awaited);
  where.wait_id = awaited.front();
  if (where.state != activity::running) {
    where.awaited = {std::move(awaited)};
  } else if (!still.stays.empty() && still.serial == last_serial_ &&
             std::ranges::all_of(still.stays, &stay::lasts)) {
    where.state = activity::waiting;
    where.awaited = std::move(by_stay);
  } else {
    where.state = activity::polling;
    where.awaited = {std::move(awaited)};
  }
}

void call_ledger::describe_history(position& where, std::size_t length, site_lookup lookup) const {
  for (auto age = std::min<std::uint64_t>({length, history_.size(), last_serial_}); age > 0;
       --age) {
    const announcement& each = *history_[(last_serial_ + 1 - age) % history_.size()];
    auto known = std::ranges::find(where.memberships, each.ticket.communicator,
                                   [](const membership& one) { return one.info->id; });
    call_record record = each.record(lookup);
    record.gives.clear();
    record.takes.clear();
    record.announced = announced_record{std::string{operation_of(record)}};
    where.history.push_back({each.ticket.communicator,
                             known != where.memberships.end() ? known->info->name : "(dropped)",
                             each.ticket.sequence, std::move(record)});
  }
}

} // namespace actors::detail
