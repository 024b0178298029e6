// Opening an inbox, sending, and finding out when all is quiet.

#include "messaging/open_inbox.hpp"

#include "collectives/call_rules.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

inbox_info next_inbox_of(member& parent, const message_list& types, inbox_limits limits,
                         std::string_view label) {
  std::uint64_t number = parent.children + 1;
  if (limits.window == 0)
    limits.window = tuning::inbox_window(parent.info().ranks.size());
  return {mix(mix(parent.info().id, number), ~std::uint64_t{0}),
          parent.queue().info(),
          parent.queue().rank(),
          label.empty() ? child_name(parent, operation::open_inbox, number) : std::string{label},
          types,
          limits};
}

inbox_router& router_of(engine& owner) {
  inbox_router* router = nullptr;
  owner.with_lock([&] { router = &owner.inboxes<inbox_router>(); });
  return *router;
}

std::size_t type_in(const message_body& record) {
  return std::to_integer<std::size_t>(record.bytes.front()) % most_message_types;
}

} // namespace

open_inbox::open_inbox(std::shared_ptr<member> parent, const message_list& types,
                       inbox_limits limits, std::string_view label)
    : parent_(std::move(parent)), engine_(*parent_->owner()),
      info_(next_inbox_of(*parent_, types, limits, label)), number_(parent_->children + 1),
      router_(router_of(engine_)), ledger_(router_, info_), handlers_(types.each.size()) {
  engine_.with_lock([&] { router_.add(ledger_); });
}

open_inbox::~open_inbox() {
  engine_.with_lock([&] { router_.forget(ledger_); });
}

// The ledger is in place before the call is, so a peer that has seen it agreed can send at once.
void open_inbox::open(const call_info& info) {
  call_args args{.what = operation::open_inbox, .type = info_.types.whole};
  request_handle opening = detail::start(parent_, {&args, 1}, info);
  ++parent_->children;
  twin_ = join_twin(*parent_, info_.id, info_.name);
  const pending_call& made = opening->calls().front();
  if (engine_.kind() == body_kind::coroutine) {
    engine_.with_lock([&] { ledger_.await_agreement(made); });
    opening_ = std::move(opening);
    return;
  }
  request waited{std::move(opening)};
  waited.wait();
  engine_.with_lock([&] { ledger_.await_agreement(made); });
}

void open_inbox::drop() noexcept {
  bool is_opened = false;
  engine_.with_lock([&] {
    if (opening_) {
      // Unless the body has done something that follows the opening, only timing says if it is
      // over.
      const pending_call& made = opening_->calls().front();
      is_opened = made.is_over() && (parent_->queue().standing().posted > made.sequence ||
                                     ledger_.totals().handled != 0);
    }
    ledger_.drop();
  });
  if (is_opened)
    opening_->finish();
  opening_.reset();
  if (!is_handling_)
    handlers_.clear();
  for (const std::unique_ptr<message_handler>& each : handlers_)
    if (each)
      each->stop();
}

void open_inbox::set_handler(std::size_t type, std::unique_ptr<message_handler> handler) {
  if (is_handling_)
    throw usage_error{"a handler cannot set a handler of its own inbox " + in_quotes(info_.name)};
  handlers_[type] = std::move(handler);
}

request_handle open_inbox::start(const std::shared_ptr<member>& on, const call_args& args,
                                 const call_info& info, inbox_part part,
                                 std::unique_ptr<held_values> values) {
  part.inbox = shared_from_this();
  return request_handle{
      new request_state{on, {&args, 1}, info, std::move(values), std::move(part)}};
}

outlet_buffer& open_inbox::outlet_to(int to, operation what, std::source_location site) {
  const std::vector<int>& ranks = info_.parent->ranks;
  if (to < 0 || to >= std::ssize(ranks))
    refuse({.args = {.what = what}, .label = {}, .site = site},
           fmt::format("rank {} is out of range for a communicator of {}", to, ranks.size()));
  outlet_buffer* out = nullptr;
  use_ledger([&] { out = &ledger_.outlet_to(ranks[to]); });
  return *out;
}

void open_inbox::flush(outlet_buffer& out) {
  use_ledger([&] { ledger_.flush_and_watch(out); });
}

// Only the bytes before this message count against the window, so one message never has to wait.
request_handle open_inbox::send(outlet_buffer& out, int to, message_body& record, call_style style,
                                std::source_location site) {
  std::size_t type = type_in(record);
  auto append = [&] {
    const std::vector<std::byte>& bytes = record.bytes;
    return !record.parked && out.try_append(type, bytes.size(), [&](std::byte* first) {
      copy_bytes(first, bytes.data(), bytes.size());
    });
  };
  if (append()) {
    if (!out.will_be_flushed())
      flush(out);
    return nullptr;
  }

  std::optional<std::uint64_t> needed;
  std::uint64_t overflow = 0;
  use_ledger([&] {
    ledger_.flush_and_renew(out);
    router_.collect();
    needed = ledger_.credit_needed(out.peer);
    overflow = needed ? ledger_.overflow() : 0;
    if (!append())
      ledger_.send_alone(out, type, std::move(record));
  });

  // A handler may drop the inbox.
  std::shared_ptr<open_inbox> keep = shared_from_this();
  bool may_wait = !engine_.is_in_handler() && !engine_.has_ended() &&
                  (style == call_style::async || engine_.kind() == body_kind::blocking);
  if (!may_wait || style == call_style::async)
    check_overflow(overflow, out.peer, type);
  if (std::ranges::all_of(handlers_, [](const auto& each) { return each != nullptr; }))
    handle(tuning::served_bytes);
  if (!needed || !may_wait)
    return nullptr;
  request_handle room =
      start(parent_, {.what = operation::inbox_send, .peer = to, .type = info_.types.each[type]},
            {info_.name, site}, {.awaited_count = *needed});
  if (style == call_style::blocking)
    request{std::move(room)}.wait();
  return room;
}

void open_inbox::check_overflow(std::uint64_t overflow, int peer, std::size_t type) {
  if (overflow > info_.limits.overflow)
    engine_.fail({fmt::format("its sends outrun the handlers of inbox {} by more than the overflow "
                              "limit of {} bytes; the latest was a {} to rank {}",
                              in_quotes(info_.name), info_.limits.overflow,
                              name_in_reports(*info_.types.each[type]), peer)});
}

request_handle open_inbox::ask(outlet_buffer& out, int to, message_body& record, reply_place reply,
                               std::source_location site) {
  std::size_t type = type_in(record);
  call_args args{.what = operation::ask, .peer = to, .type = info_.types.each[type]};
  if (engine_.has_ended())
    refuse({.args = args, .label = {}, .site = site}, "the body of this inbox's rank has ended");
  std::uint64_t number = 0;
  use_ledger([&] {
    ledger_.send_alone(out, type, std::move(record));
    number = ledger_.begin_ask(out.peer, *reply.type, *reply.body);
  });
  return start(parent_, args, {info_.name, site}, {.awaited_count = number},
               std::move(reply.holder));
}

std::size_t open_inbox::poll() {
  return handle(std::numeric_limits<std::size_t>::max());
}

void open_inbox::require_thread(operation what, std::source_location site) const {
  if (engine_.kind() == body_kind::coroutine)
    refuse({.args = {.what = what}, .label = {}, .site = site},
           "a coroutine must not block its worker; co_await the call's async() form");
}

// Once all have entered, only handlers send. The ranks then add up their counts again and again.
// Each rank's part in one sum precedes every part in the next, so if one sum of the handled
// messages equals the next sum of the sent ones, none was under way in between, and none can
// follow.
task<> open_inbox::until_quiet(std::shared_ptr<open_inbox> self, std::string label,
                               std::source_location site) {
  label = label.empty() ? self->info_.name : fmt::format("{}: {}", self->info_.name, label);
  call_args args{.what = operation::until_quiet,
                 .peer = static_cast<int>(self->number_),
                 .type = self->info_.types.whole};
  self->use_ledger([] {});
  request entry{self->start(self->parent_, args, {label, site})};
  co_await entry;

  std::array<std::uint64_t, 2> counts{};
  auto& [sent, handled] = counts;
  call adding{reducing_args_for(operation::all_reduce, counts, counts, sum), {}, {}};
  self->twin_->prepare(adding);
  for (std::uint64_t handled_before = 0;; handled_before = handled) {
    if (self->ledger_.is_dropped())
      self->engine_.fail(
          {fmt::format("it dropped inbox {} during until_quiet", in_quotes(self->info_.name))});
    message_totals own;
    self->use_ledger([&] { own = self->ledger_.totals(); });
    counts = {own.sent, own.handled};
    request wave{self->start(self->twin_, args, {label, site}, {.announcement = &adding})};
    co_await wave;
    if (sent == handled_before)
      break;
  }
  self->engine_.with_lock([&] { self->ledger_.begin_round(); });
}

} // namespace actors::detail
