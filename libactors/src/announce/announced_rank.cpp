#include "announce/announced_rank.hpp"

#include "actors/announcer.hpp"
#include "stacks/symbols.hpp"

#include <thread>

namespace actors::detail {

namespace {

/// An announcing thread does the exchange itself once in so many calls.
constexpr call_serial batch_calls = 128;

/// How long a call that does not block may be held for its agreement. A correct program may need it
/// to return before the other members can make theirs.
constexpr std::chrono::seconds longest_hold{1};

constexpr std::chrono::microseconds waiting_pause{200};

} // namespace

announced_rank::announced_rank(
    engine& owner, const actors_hooks& hooks, bool waits_for_agreement, thread_watch threads,
    std::function<void(const std::shared_ptr<const verdict>&)> on_verdict)
    : engine_(owner), hooks_(hooks), waits_for_agreement_(waits_for_agreement),
      on_verdict_(std::move(on_verdict)),
      ledger_(rank_, owner.job().where.size(), owner.job().history_length),
      threads_(std::move(threads)) {
  engine_.with_lock([this] { links_ = &engine_.attach(*this); });
}

communicator_id announced_rank::open(std::uint64_t key, std::string_view name,
                                     std::span<const int> ranks) {
  std::scoped_lock lock{mutex_};
  return ledger_.open(key, name, ranks);
}

void announced_rank::rename(communicator_id id, std::string_view name) {
  std::scoped_lock lock{mutex_};
  ledger_.rename(id, name);
}

void announced_rank::close(communicator_id id) {
  std::scoped_lock lock{mutex_};
  ledger_.close(id);
  unhurried_.erase(id);
}

actors_ticket announced_rank::announce(communicator_id id, const actors_call& call) {
  program_thread& self = program_thread::here(rank_);
  std::unique_lock lock{mutex_};
  while (ledger_.outstanding() >= announcer::most_outstanding) [[unlikely]] {
    lock.unlock();
    wait_for_room();
    if (has_stopped_)
      return {};
    lock.lock();
  }
  if (has_departed_)
    throw usage_error{"a rank that has departed cannot announce a call"};
  announcement& made = ledger_.add(id, call);
  if (call.style == ACTORS_BLOCKING) {
    self.enter(call.operation, call.site);
    made.waiter = {&self, self.moves()};
  }
  last_announcer_ = &self;
  actors_ticket ticket = made.ticket;
  bool ends_batch = made.serial % batch_calls == 0;
  lock.unlock();

  if (waits_for_agreement_)
    wait_for_agreement(ticket, call.style);
  else if (ends_batch)
    exchange();
  return ticket;
}

void announced_rank::enter(const char* operation, const actors_site& site,
                           std::span<const actors_ticket> awaited) {
  program_thread& self = program_thread::here(rank_);
  self.enter(operation, site);
  if (awaited.empty())
    return;
  std::scoped_lock lock{mutex_};
  for (const actors_ticket& each : awaited)
    if (announcement* call = ledger_.find(each))
      call->waiter = {&self, self.moves()};
}

void announced_rank::depart() {
  std::scoped_lock lock{mutex_};
  has_departed_ = true;
}

void announced_rank::stop() {
  engine_.with_lock([this] { has_stopped_ = true; });
}

template <class Condition>
bool announced_rank::wait_until(Condition is_met, clock::time_point deadline) {
  for (backoff patience{0}; !has_stopped_; hooks_.progress()) {
    exchange();
    if (std::scoped_lock lock{mutex_}; is_met())
      return true;
    if (patience.pause())
      continue;
    if (clock::now() > deadline && !is_frozen_)
      return false;
    std::this_thread::sleep_for(waiting_pause);
  }
  return false;
}

void announced_rank::wait_for_room() {
  auto count_as_held = [this](int change) {
    std::scoped_lock lock{mutex_};
    held_ += change;
  };
  count_as_held(1);
  wait_until([this] { return ledger_.outstanding() < announcer::most_outstanding; });
  count_as_held(-1);
}

void announced_rank::wait_for_agreement(const actors_ticket& ticket, actors_call_style style) {
  bool blocks = style == ACTORS_BLOCKING;
  auto may_go_on = [&] {
    return ledger_.find(ticket) == nullptr || (!blocks && unhurried_.contains(ticket.communicator));
  };
  if (wait_until(may_go_on, blocks ? clock::time_point::max() : clock::now() + longest_hold))
    return;
  std::scoped_lock lock{mutex_};
  unhurried_.insert(ticket.communicator);
}

void announced_rank::advance() {
  job_context& job = engine_.job();
  job.failure->guard(rank_, "its announcements", [&] {
    if (!job.failure->has_occurred() && ledger_.advance(*links_))
      job.tell_supervisor(survey_request{});
  });
}

announced_rank::standing announced_rank::exchange() {
  standing now;
  engine_.with_lock([&] {
    std::scoped_lock lock{mutex_};
    advance();
    now = {ledger_.outstanding() == 0, has_departed_ && ledger_.is_quiet()};
  });
  return now;
}

void announced_rank::look() {
  std::unique_lock lock{mutex_};
  call_serial serial = ledger_.last_serial();
  call_serial oldest = ledger_.oldest_outstanding();
  call_ledger::waiters waiting = ledger_.current_waiters();
  lock.unlock();
  std::vector<stay> stays = threads_.look(waiting, hooks_);

  lock.lock();
  bool is_newly_stuck = !stays.empty() && stays != still_.stays;
  still_ = {std::move(stays), serial};
  lock.unlock();
  if (is_newly_stuck)
    engine_.job().tell_supervisor(survey_request{});
  if (std::exchange(oldest_at_last_look_, oldest) == oldest && oldest != 0)
    engine_.job().tell_supervisor(tick{.has_stall = true});
}

void announced_rank::describe(position& where, std::size_t history_length, stack_request stack) {
  // The program may have freed the strings.
  if (has_stopped_)
    return;
  site_lookup lookup = stack == stack_request::none ? site_lookup::skipped : site_lookup::done;
  std::unique_lock lock{mutex_};
  advance();
  if (has_departed_ && where.state == activity::running)
    where.state = activity::returned;
  ledger_.describe(where, history_length, lookup, still_, held_ > 0 || has_departed_);
  program_thread* shown = last_announcer_->thread() != 0 ? last_announcer_ : &starter_;
  lock.unlock();

  for (program_thread* each : program_thread::all())
    if (each->is_inside() && !shown->is_inside())
      shown = each;
  if (shown->is_inside())
    where.inside = record_of(shown->operation(), shown->site(), lookup);
  bool is_waiting = where.inside && !where.awaited.empty();
  if (stack == stack_request::always || (stack == stack_request::if_waiting && is_waiting))
    where.stack = stack_of(*shown, where.inside.has_value());
}

// The frames inside the other library differ from moment to moment, and would keep equal stacks
// apart.
call_stack announced_rank::stack_of(program_thread& shown, bool is_inside) {
  if (hooks_.gives_stacks())
    return hooks_.stack(shown.thread()).value_or(call_stack{});
  const void* address = is_inside ? shown.site().address : nullptr;
  call_stack frames = shown.take_stack();
  if (std::optional<stack_frame> site =
          address != nullptr ? frame_returning_to(address) : std::nullopt)
    if (auto found = std::ranges::find(frames, *site); found != frames.end())
      frames.erase(frames.begin(), found);
  return frames;
}

void announced_rank::on_ruling(const std::shared_ptr<const verdict>& outcome) {
  if (outcome) {
    on_verdict_(outcome);
    has_stopped_ = true;
  }
  is_frozen_ = false;
}

} // namespace actors::detail
