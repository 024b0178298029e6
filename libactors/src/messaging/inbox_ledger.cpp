#include "messaging/inbox_ledger.hpp"

#include "messaging/parked_buffer.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// What a batch takes of a window.
std::uint64_t weight_of(const message_body& body) {
  return body.bytes.size() + (body.parked ? body.parked->copy.size_bytes() : 0) +
         tuning::batch_overhead;
}

} // namespace

inbox_ledger::account& inbox_ledger::account_of(int peer) {
  account& books = accounts_[peer];
  if (books.handled.empty())
    books.handled = std::vector<message_count>(info_.types.each.size());
  return books;
}

void inbox_ledger::await_agreement(const pending_call& opening) {
  opening_ = &opening;
  notice_agreement();
}

bool inbox_ledger::notice_agreement() {
  if (opening_ == nullptr || opening_->reached != pending_call::stage::complete)
    return false;
  opening_ = nullptr;
  is_agreed_ = true;
  for (inbox_packet& each : std::exchange(held_, {}))
    router_.send(std::move(each));
  return true;
}

void inbox_ledger::drop() {
  opening_ = nullptr;
  is_dropped_ = true;
  was_dropped_in_error_ = router_.verdicts().affected_by() != nullptr;
  batches_.clear();
  next_round_.clear();
  if (!router_.job().is_closed)
    router_.job().failure->guard(parent()->ranks[info_.rank], "its engine",
                                 [this] { flush_all(); });
}

outlet_buffer& inbox_ledger::outlet_to(int peer) {
  std::optional<outlet_buffer>& out = account_of(peer).out;
  return out ? *out : out.emplace(peer, tuning::first_batch_bytes, info_.types.each.size());
}

void inbox_ledger::flush(outlet_buffer& out) {
  if (out.has_records())
    send_batch(out.peer, {out.take()});
}

void inbox_ledger::flush_and_watch(outlet_buffer& out) {
  flush(out);
  router_.set_timer();
  if (!out.is_listed)
    listed_.push_back(&out);
  out.is_listed = true;
  out.is_watched.store(true, std::memory_order_relaxed);
}

// A batch that is mostly empty is copied, or it would hold more memory than the window knows of.
void inbox_ledger::flush_and_renew(outlet_buffer& out) {
  if (!out.is_half_full()) {
    flush_and_watch(out);
    out.rewind();
    return;
  }
  std::vector<std::byte> memory;
  if (!spare_.empty()) {
    memory = std::move(spare_.back());
    spare_.pop_back();
  }
  memory.resize(memory.empty()
                    ? std::min(2 * out.capacity(), tuning::batch_bytes(parent()->ranks.size()))
                    : memory.capacity());
  send_batch(out.peer, {out.renew(std::move(memory))});
  flush_and_watch(out);
}

void inbox_ledger::flush_all() {
  for (outlet_buffer* each : listed_)
    flush(*each);
}

// An outlet that stays empty for one period is no longer watched, and after another not listed.
void inbox_ledger::on_timer() {
  std::erase_if(listed_, [this](outlet_buffer* out) {
    bool is_in_use = out->has_records();
    flush(*out);
    bool was_watched = out->is_watched.exchange(is_in_use);
    out->is_listed = is_in_use || was_watched;
    return !out->is_listed;
  });
  if (!listed_.empty())
    router_.set_timer();
}

void inbox_ledger::send_alone(outlet_buffer& out, std::size_t type, message_body record) {
  flush(out);
  out.sent[type].add_one();
  send_batch(out.peer, std::move(record));
}

void inbox_ledger::send_batch(int peer, message_body body) {
  account_of(peer).bytes_sent += weight_of(body);
  send(peer, packet_kind::messages, round_, std::move(body));
}

void inbox_ledger::send(int peer, packet_kind kind, std::uint64_t serial, message_body body) {
  envelope head{.kind = kind,
                .tag = info_.rank,
                .serial = serial,
                .fingerprint = info_.id,
                .bytes = credit_step()};
  route from{parent()->ranks[info_.rank], route::inbox_lane};
  inbox_packet packet{
      peer, parent()->id, {from, head, std::move(body.bytes), std::move(body.parked)}};
  if (is_agreed_)
    router_.send(std::move(packet));
  else
    held_.push_back(std::move(packet));
}

std::optional<std::uint64_t> inbox_ledger::credit_needed(int peer) {
  const account& books = account_of(peer);
  if (books.bytes_sent - books.credit <= most_uncredited())
    return std::nullopt;
  return books.bytes_sent - most_uncredited();
}

std::uint64_t inbox_ledger::overflow() const {
  std::uint64_t total = 0;
  for (const auto& [peer, books] : accounts_)
    total += std::max(books.bytes_sent - books.credit, most_uncredited()) - most_uncredited();
  return total;
}

std::uint64_t inbox_ledger::begin_ask(int peer, const element_type& reply_type,
                                      message_body& reply) {
  account& books = account_of(peer);
  books.asks.push_back({books.asked + 1, &reply_type, &reply});
  return ++books.asked;
}

void inbox_ledger::accept(const envelope& head, message_body body) {
  int peer = parent()->ranks.at(head.tag);
  account& books = account_of(peer);
  if (head.kind == packet_kind::messages) {
    if (!is_dropped_)
      (head.serial == round_ ? batches_ : next_round_)
          .push_back({head.tag, peer, head.bytes, books.handled.data(), std::move(body)});
    return;
  }
  ++replies_and_credits_.handled;
  if (head.kind != packet_kind::credit) {
    accept_reply(books, head, std::move(body));
    return;
  }
  books.credit = head.serial;
  for (auto& waits = books.room_waits; !waits.empty() && books.credit >= waits.front()->partner;
       waits.pop_front())
    router_.listener().on_complete(*waits.front());
}

void inbox_ledger::accept_reply(account& books, const envelope& head, message_body body) {
  auto ask = std::ranges::lower_bound(books.asks, head.serial, {}, &open_ask::number);
  if (ask == books.asks.end() || ask->number != head.serial)
    return;
  ask->outcome = head.kind;
  ask->body = std::move(body);
  if (pending_call* call = ask->call; call != nullptr && settle(books, ask))
    router_.listener().on_complete(*call);
}

/// Gives a reply to its call, and returns whether that is complete.
bool inbox_ledger::settle(account& books, const std::deque<open_ask>::iterator& ask) {
  if (ask->outcome == packet_kind::wrong_reply) {
    ask->call->standing = call_standing::mismatched;
    router_.listener().on_disagreement();
    return false;
  }
  *ask->destination = std::move(ask->body);
  books.asks.erase(ask);
  return true;
}

bool inbox_ledger::push(pending_call& made) {
  account& books = account_of(made.made.args.peer);
  if (made.made.args.what == operation::inbox_send) {
    if (books.credit < made.partner)
      books.room_waits.push_back(&made);
    return books.credit < made.partner;
  }
  auto ask = std::ranges::lower_bound(books.asks, made.partner, {}, &open_ask::number);
  ask->call = &made;
  return !ask->outcome || !settle(books, ask);
}

void inbox_ledger::remove(pending_call& aborted) {
  account& books = account_of(aborted.made.args.peer);
  if (aborted.made.args.what == operation::inbox_send) {
    if (auto wait = std::ranges::find(books.room_waits, &aborted); wait != books.room_waits.end())
      books.room_waits.erase(wait);
    return;
  }
  auto ask = std::ranges::lower_bound(books.asks, aborted.partner, {}, &open_ask::number);
  if (ask != books.asks.end() && ask->call == &aborted)
    books.asks.erase(ask);
}

void inbox_ledger::take_batches(std::size_t bytes, std::vector<arrived_batch>& taken) {
  for (std::size_t so_far = 0; so_far < bytes && has_messages(); batches_.pop_front())
    so_far += weight_of(taken.emplace_back(std::move(batches_.front())).body);
}

void inbox_ledger::note_handled(arrived_batch& done) {
  account& books = account_of(done.peer);
  books.bytes_handled += weight_of(done.body);
  std::size_t full = tuning::batch_bytes(parent()->ranks.size());
  if (std::size_t room = done.body.bytes.capacity();
      room > full / 2 && room <= full && spare_.size() < tuning::spare_batches)
    spare_.push_back(std::move(done.body.bytes));
  if (books.bytes_handled - books.credited < done.credit_step)
    return;
  books.credited = books.bytes_handled;
  ++replies_and_credits_.sent;
  send(done.peer, packet_kind::credit, books.credited, {});
}

// What the handler has sent to the asker goes first.
void inbox_ledger::reply(int peer, packet_kind kind, message_body body) {
  account& books = account_of(peer);
  if (books.out)
    flush(*books.out);
  ++replies_and_credits_.sent;
  send(peer, kind, ++books.answered, std::move(body));
}

message_totals inbox_ledger::totals() const {
  message_totals all = replies_and_credits_;
  for (const auto& [peer, books] : accounts_) {
    for (std::size_t type = 0; type < books.handled.size(); ++type) {
      all.sent += books.out ? books.out->sent[type].get() : 0;
      all.handled += books.handled[type].get();
    }
  }
  return all;
}

bool inbox_ledger::is_quiet() const {
  message_totals all = totals();
  return all.sent == 0 && all.handled == 0;
}

void inbox_ledger::begin_round() {
  ++round_;
  batches_.swap(next_round_);
  replies_and_credits_ = {};
  for (auto& [peer, books] : accounts_) {
    for (std::size_t type = 0; type < books.handled.size(); ++type) {
      books.handled[type].set(0);
      if (books.out)
        books.out->sent[type].set(0);
    }
  }
}

inbox_position inbox_ledger::describe() {
  inbox_position where{.id = info_.id,
                       .parent = parent()->id,
                       .name = info_.name,
                       .round = round_,
                       .is_agreed = is_agreed_,
                       .is_dropped = is_dropped_,
                       .is_broken = was_dropped_in_error_};
  for (const element_type* each : info_.types.each)
    where.types.emplace_back(name_in_reports(*each));
  for (const auto& [peer, books] : accounts_) {
    message_traffic& with = where.peers.emplace_back(
        message_traffic{.peer = peer, .answered = books.answered, .credited = books.credited});
    for (std::size_t type = 0; type < books.handled.size(); ++type) {
      with.sent.push_back(books.out ? books.out->sent[type].get() : 0);
      with.handled.push_back(books.handled[type].get());
    }
  }
  clock::time_point now = clock::now();
  if (std::pair seen{round_, totals().handled}; std::exchange(last_seen_, seen) != seen)
    last_seen_since_ = now;
  if (last_seen_since_ && !is_dropped_)
    where.since_handled = now - *last_seen_since_;
  return where;
}

void inbox_ledger::explain_mismatches(std::vector<posted_call>& calls) const {
  std::unordered_map<call_serial, const open_ask*> mismatched;
  for (const auto& [peer, books] : accounts_)
    for (const open_ask& each : books.asks)
      if (each.call != nullptr && each.outcome == packet_kind::wrong_reply)
        mismatched.emplace(each.call->serial, &each);
  for (posted_call& call : calls) {
    auto found = mismatched.find(call.serial);
    if (found == mismatched.end())
      continue;
    const open_ask& ask = *found->second;
    call.expected = fmt::format(
        "the ask is for {}, and the handler returns {}", name_in_reports(*ask.reply_type),
        std::string_view{reinterpret_cast<const char*>(ask.body.bytes.data()),
                         ask.body.bytes.size()});
  }
}

} // namespace actors::detail
