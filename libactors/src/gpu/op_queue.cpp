#include "gpu/op_queue.hpp"

#include "actors/device.hpp"

namespace actors::detail {

namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_launched = 128;

/// A peer that has not answered by then is taken to be dead.
constexpr auto note_limit = 500ms;

/// While nobody waits for an op's end, the watch thread looks this often: polling the GPU takes the
/// driver's locks from the launches.
constexpr auto look_interval = 10ms;
constexpr int looks_before_sleep = 100;

} // namespace

op_queue::op_queue(const queue_setup& setup)
    : setup_(setup), activity_(handing_over), activity_limit_(setup.limits.startup) {
  ops_.reserve(most_launched + 1);
}

void op_queue::notify_all() {
  for_launcher_.notify_one();
  for_watcher_.notify_one();
  for_others_.notify_all();
}

bool op_queue::can_launch() const {
  return launched_ < ops_.size() && !is_turn_taken_ && !has_links_to_drop_ && !has_failed_ &&
         !verdict_;
}

void op_queue::take_turn() {
  launching_ = can_launch() ? ops_[launched_].get() : nullptr;
  is_turn_taken_ = true;
  has_tail_ = launched_ > 0;
}

bool op_queue::submit(std::shared_ptr<device_op> op, bool wants_turn) {
  lock_type lock{mutex_};
  if (op->members != last_members_) {
    last_members_ = op->members;
    for (int peer : *last_members_)
      if (peer != setup_.world_rank)
        peers_.insert(peer);
  }
  if (is_abandoned_ || (verdict_ && op->is_captured)) {
    abandon(*op);
    warn_peers(lock);
    setup_.hooks.wake();
    return false;
  }
  ops_.push_back(std::move(op));
  ++submitted_;
  if (std::exchange(idle_looks_, 0) >= looks_before_sleep)
    for_watcher_.notify_one();
  if (verdict_) {
    warn_peers(lock);
    return false;
  }
  for (const auto& [peer, verdict] : gone_) {
    if (std::ranges::count(*last_members_, peer) > 0) {
      stop(lock, verdict);
      return false;
    }
  }
  if (wants_turn && can_launch() && launched_ + 1 == ops_.size()) {
    take_turn();
    return true;
  }
  for_launcher_.notify_one();
  return false;
}

void op_queue::hurry() {
  lock_type lock{mutex_};
  if (std::exchange(awaited_, submitted_) != submitted_)
    for_watcher_.notify_one();
}

// A rank with no op in common with the peer is not stopped, but NCCL's abort on the peer can wait
// for all the members of a link.
void op_queue::on_aborting(int peer, const std::exception_ptr& verdict) {
  lock_type lock{mutex_};
  gone_.emplace(peer, verdict);
  if (!verdict_)
    retire_before_stop();
  bool is_involved = std::ranges::any_of(
      ops_, [&](const auto& op) { return std::ranges::count(*op->members, peer) > 0; });
  has_links_to_drop_ = true;
  awaited_ = submitted_;
  notify_all();
  if (is_involved && !verdict_)
    stop(lock, verdict);
  else
    lock.unlock();
  setup_.hooks.wake();
  setup_.hooks.post(peer, {setup_.world_rank, gpu_message::noted{}});
}

void op_queue::on_noted(int peer) {
  lock_type lock{mutex_};
  noted_.insert(peer);
  for_watcher_.notify_one();
}

void op_queue::on_long_phase() {
  lock_type lock{mutex_};
  last_phase_notice_ = poll_pace::clock::now();
}

void op_queue::abort(const std::exception_ptr& verdict) {
  lock_type lock{mutex_};
  if (!verdict_)
    stop(lock, verdict);
}

std::exception_ptr op_queue::verdict() const {
  lock_type lock{mutex_};
  return verdict_;
}

// An aborted kernel stops waiting and carries on, so its mark passes as if all were well, and it
// may feed its peers garbage. So each rank first decides which ops have really finished, and
// trusts no mark from then on; and it aborts only when its peers have noted that they must do the
// same.
void op_queue::stop(lock_type& lock, const std::exception_ptr& verdict) {
  verdict_ = verdict;
  is_stopped_ = true;
  retire_before_stop();
  setup_.device->interrupt(verdict_, launched_ > 0 ? aftermath::spoiled : aftermath::intact,
                           setup_.limits.teardown);
  abandon_captured();
  notify_all();
  warn_peers(lock);
  setup_.hooks.wake();
}

void op_queue::retire_before_stop() {
  try {
    retire_passed();
  } catch (const device_error&) { // NOLINT(bugprone-empty-catch)
    // On a GPU that has faulted, none has finished.
  }
}

// Ops end in order, so one mark can stand for many.
bool op_queue::retire_passed() {
  std::size_t passed = 0;
  for (std::size_t stride = launched_; stride > 0; stride = std::min(stride, launched_ - passed)) {
    if (ops_[passed + stride - 1]->done.has_passed())
      passed += stride;
    else
      stride /= 2;
  }
  for (const std::shared_ptr<device_op>& op : std::span{ops_}.first(passed)) {
    op->let_go();
    op->stage.store(op_stage::finished, std::memory_order_release);
  }
  ops_.erase(ops_.begin(), ops_.begin() + static_cast<std::ptrdiff_t>(passed));
  launched_ -= passed;
  step_ += passed;
  return passed > 0;
}

bool op_queue::retire() {
  lock_type lock{mutex_};
  if (verdict_ || !retire_passed())
    return false;
  if (has_links_to_drop_)
    for_launcher_.notify_one();
  lock.unlock();
  setup_.hooks.wake();
  return true;
}

// It leaves `lock` unlocked.
void op_queue::warn_peers(lock_type& lock) {
  std::vector<int> unwarned;
  for (int peer : peers_)
    if (warned_.insert(peer).second)
      unwarned.push_back(peer);
  gpu_message message{setup_.world_rank, gpu_message::aborting{verdict_}};
  lock.unlock();
  for (int peer : unwarned)
    setup_.hooks.post(peer, message);
}

bool op_queue::is_idle() const {
  lock_type lock{mutex_};
  return ops_.empty();
}

void op_queue::close() {
  lock_type lock{mutex_};
  is_closed_ = true;
  notify_all();
  if (!ops_.empty() && !verdict_)
    stop(lock, std::make_exception_ptr(device_error{"the job ended before its GPU work did"}));
}

void op_queue::fail(std::string message, std::exception_ptr cause) {
  lock_type lock{mutex_};
  if (std::exchange(has_failed_, true) || verdict_ || is_closed_)
    return;
  lock.unlock();
  setup_.hooks.fail(std::move(message), std::move(cause));
}

bool op_queue::await_stop(std::optional<seconds> limit) {
  lock_type lock{mutex_};
  auto is_over = [this] { return verdict_ || is_closed_; };
  if (limit)
    return for_others_.wait_for(lock, *limit, is_over);
  for_others_.wait(lock, is_over);
  return true;
}

void op_queue::await_abandoned(const device_op& op) {
  lock_type lock{mutex_};
  for_others_.wait(lock, [&] { return op.reached() == op_stage::abandoned; });
}

op_queue::duty op_queue::await_turn() {
  lock_type lock{mutex_};
  auto can_drop = [this] { return has_links_to_drop_ && launched_ == 0 && !is_turn_taken_; };
  for_launcher_.wait(lock, [&] { return verdict_ || is_closed_ || can_launch() || can_drop(); });
  if (verdict_ || (is_closed_ && (has_failed_ || !gone_.empty())))
    return duty::leave;
  take_turn();
  is_finalizing_ = is_closed_;
  if (is_closed_)
    return duty::finalize;
  return std::exchange(has_links_to_drop_, false) ? duty::drop_links : duty::launch;
}

std::set<int> op_queue::lost_peers() const {
  lock_type lock{mutex_};
  std::set<int> lost;
  for (const auto& [peer, verdict] : gone_)
    lost.insert(peer);
  return lost;
}

std::shared_ptr<device_op> op_queue::next() const {
  lock_type lock{mutex_};
  if (verdict_)
    throw work_stopped{};
  return ops_[launched_];
}

bool op_queue::has_room() const {
  lock_type lock{mutex_};
  return launched_ < most_launched;
}

void op_queue::begin_activity(std::string_view what, seconds limit) {
  lock_type lock{mutex_};
  activity_ = what;
  activity_limit_ = limit;
  step_ += launched_ == 0 ? 1 : 0;
}

void op_queue::end_launch(bool is_whole) {
  lock_type lock{mutex_};
  bool is_launched = is_whole && !verdict_;
  if (!is_abandoned_) {
    std::shared_ptr<device_op> op = ops_[launched_];
    if (op->done && !op->is_captured)
      latest_ = op;
    step_ += launched_ == 0 ? 1 : 0;
    if (is_launched && op->is_captured) {
      ops_.erase(ops_.begin() + static_cast<std::ptrdiff_t>(launched_));
      op->let_go();
    } else if (is_launched) {
      ++launched_;
    }
    if (is_launched)
      op->stage.store(op_stage::launched, std::memory_order_release);
  }
  bool has_news = !is_abandoned_;
  free_turn(lock);
  if (has_news)
    setup_.hooks.wake();
}

void op_queue::end_duty() {
  lock_type lock{mutex_};
  free_turn(lock);
}

void op_queue::free_turn(lock_type& lock) {
  is_turn_taken_ = false;
  launching_ = nullptr;
  activity_ = handing_over;
  activity_limit_ = setup_.limits.startup;
  if (verdict_)
    abandon_captured();
  if (verdict_ || is_closed_ || has_links_to_drop_)
    notify_all();
  else if (can_launch())
    for_launcher_.notify_one();
  if (awaited_ > submitted_ - ops_.size())
    for_watcher_.notify_one();
  lock.unlock();
}

op_queue::oldest_op op_queue::oldest() const {
  lock_type lock{mutex_};
  if (ops_.empty())
    return {};
  if (launched_ > 0)
    return {ops_.front(), step_, {}, setup_.limits.peers, last_phase_notice_};
  return {ops_.front(), step_, activity_, activity_limit_, last_phase_notice_};
}

bool op_queue::rest(poll_pace& pace) {
  lock_type lock{mutex_};
  if (verdict_ || is_closed_)
    return false;
  if (launched_ == 0 || awaited_ <= submitted_ - ops_.size()) {
    if (ops_.empty() && ++idle_looks_ >= looks_before_sleep)
      for_watcher_.wait(lock);
    else
      for_watcher_.wait_for(lock, look_interval);
    pace = poll_pace{};
  } else if (poll_pace::clock::duration length = pace.rest(); length.count() > 0) {
    for_watcher_.wait_for(lock, length);
  } else {
    lock.unlock();
    std::this_thread::yield();
  }
  return true;
}

void op_queue::announce_long_phase() {
  on_long_phase();
  lock_type lock{mutex_};
  std::set<int> peers = peers_;
  lock.unlock();
  for (int peer : peers)
    setup_.hooks.post(peer, {setup_.world_rank, gpu_message::in_long_phase{}});
}

bool op_queue::await_finalized() {
  lock_type lock{mutex_};
  auto is_spoiled = [this] { return verdict_ || has_failed_ || !gone_.empty(); };
  bool has_ended = for_watcher_.wait_for(lock, setup_.limits.teardown, [&] {
    return is_spoiled() || (is_finalizing_ && !is_turn_taken_);
  });
  if (has_ended && !is_spoiled())
    return true;
  has_failed_ = true;
  is_stopped_ = true;
  return false;
}

void op_queue::await_notes() {
  lock_type lock{mutex_};
  for_watcher_.wait_for(lock, note_limit, [this] {
    return ops_.empty() || is_closed_ || std::ranges::includes(noted_, warned_);
  });
}

bool op_queue::await_free_turn() {
  lock_type lock{mutex_};
  return for_others_.wait_for(lock, look_interval, [this] { return !is_turn_taken_; });
}

std::shared_ptr<const device_op> op_queue::latest() const {
  lock_type lock{mutex_};
  return latest_;
}

// The holder of the turn may still be using its op's memory.
void op_queue::abandon(device_op& op) {
  if (&op != launching_)
    op.let_go();
  op.verdict = verdict_;
  op.stage.store(op_stage::abandoned, std::memory_order_release);
}

// NCCL's abort waits for the end of a capture, which waits for the body to hear of the verdict.
void op_queue::abandon_captured() {
  std::erase_if(ops_, [&](const std::shared_ptr<device_op>& op) {
    bool goes = op->is_captured && op.get() != launching_;
    if (goes)
      abandon(*op);
    return goes;
  });
}

void op_queue::abandon_all() {
  lock_type lock{mutex_};
  is_abandoned_ = true;
  for (const std::shared_ptr<device_op>& op : std::exchange(ops_, {}))
    abandon(*op);
  launched_ = 0;
  for_others_.notify_all();
  lock.unlock();
  setup_.hooks.wake();
}

} // namespace actors::detail
