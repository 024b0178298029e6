#include "gpu/nccl_work_queue.hpp"

#include "actors/device.hpp"

#include <thread>

namespace actors::detail {

namespace {

/// NCCL blocks its caller when its own queue of work is full, so stay well below that.
constexpr std::size_t most_launched = 128;

/// A peer that has not answered by then is taken to be dead.
constexpr std::chrono::milliseconds note_limit{500};

} // namespace

void nccl_work_queue::notify() {
  has_news_ = true;
  changed_.notify_one();
}

void nccl_work_queue::submit(std::shared_ptr<nccl_op> job) {
  lock_type lock{mutex_};
  if (job->members != last_members_) {
    last_members_ = job->members;
    peers_.insert(last_members_->begin(), last_members_->end());
    peers_.erase(world_rank_);
  }
  if (is_abandoned_) {
    job->verdict = verdict_;
    job->stage.store(op_stage::abandoned, std::memory_order_release);
    warn_peers(lock);
    hooks_.wake();
    return;
  }
  jobs_.push_back(std::move(job));
  notify();
  if (verdict_) {
    warn_peers(lock);
    return;
  }
  for (const auto& [peer, verdict] : gone_) {
    if (std::ranges::count(*last_members_, peer) > 0) {
      stop(lock, verdict);
      return;
    }
  }
}

void nccl_work_queue::deliver(gpu_message message) {
  lock_type lock{mutex_};
  notify();
  if (auto* hello = std::get_if<gpu_message::hello>(&message.content)) {
    hellos_[hello->members].insert_or_assign(message.from, *hello);
  } else if (auto* welcome = std::get_if<gpu_message::welcome>(&message.content)) {
    welcomes_.insert_or_assign(welcome->members, *welcome);
  } else if (auto* aborting = std::get_if<gpu_message::aborting>(&message.content)) {
    gone_.emplace(message.from, aborting->verdict);
    bool is_involved = std::ranges::any_of(jobs_, [&](const auto& job) {
      return std::ranges::count(*job->members, message.from) > 0;
    });
    if (is_involved && !verdict_)
      stop(lock, aborting->verdict);
    else
      lock.unlock();
    send(message.from, {world_rank_, gpu_message::noted{}});
  } else if (std::holds_alternative<gpu_message::noted>(message.content)) {
    noted_.insert(message.from);
  } else {
    last_phase_notice_ = poll_pace::clock::now();
  }
}

void nccl_work_queue::abort(const std::exception_ptr& verdict) {
  lock_type lock{mutex_};
  if (!verdict_)
    stop(lock, verdict);
}

std::exception_ptr nccl_work_queue::verdict() const {
  lock_type lock{mutex_};
  return verdict_;
}

// An aborted kernel stops waiting and carries on, so its mark passes as if all were well, and it
// may feed its peers garbage. So each rank first decides which jobs have really finished, and
// trusts no mark from then on; and it aborts only when its peers have noted that they must do the
// same.
void nccl_work_queue::stop(lock_type& lock, const std::exception_ptr& verdict) {
  verdict_ = verdict;
  device_->interrupt(verdict_, retire_passed_jobs(), limits_.teardown);
  notify();
  warn_peers(lock);
  hooks_.wake();
}

aftermath nccl_work_queue::retire_passed_jobs() {
  try {
    for (; launched_ > 0 && jobs_.front()->done.has_passed(); --launched_) {
      jobs_.front()->stage.store(op_stage::finished, std::memory_order_release);
      jobs_.pop_front();
    }
  } catch (const device_error&) {
    return aftermath::spoiled;
  }
  return launched_ > 0 ? aftermath::spoiled : aftermath::intact;
}

// It leaves `lock` unlocked.
void nccl_work_queue::warn_peers(lock_type& lock) {
  std::vector<int> unwarned;
  for (int peer : peers_)
    if (warned_.insert(peer).second)
      unwarned.push_back(peer);
  gpu_message message{world_rank_, gpu_message::aborting{verdict_}};
  lock.unlock();
  for (int peer : unwarned)
    send(peer, message);
}

bool nccl_work_queue::is_idle() const {
  lock_type lock{mutex_};
  return jobs_.empty();
}

void nccl_work_queue::close() {
  lock_type lock{mutex_};
  is_closed_ = true;
  notify();
  if (!jobs_.empty() && !verdict_)
    stop(lock, std::make_exception_ptr(device_error{"the job ended before its GPU work did"}));
}

nccl_work_queue::lock_type nccl_work_queue::lock_unless_stopped() {
  lock_type lock{mutex_};
  if (verdict_)
    throw work_stopped{};
  return lock;
}

std::shared_ptr<nccl_op> nccl_work_queue::next_waiting() {
  lock_type lock = lock_unless_stopped();
  return launched_ < std::min(jobs_.size(), most_launched) ? jobs_[launched_] : nullptr;
}

std::shared_ptr<nccl_op> nccl_work_queue::oldest_launched() {
  lock_type lock = lock_unless_stopped();
  return launched_ > 0 ? jobs_.front() : nullptr;
}

void nccl_work_queue::mark_launched(stream_mark done) {
  lock_type lock = lock_unless_stopped();
  nccl_op& job = *jobs_[launched_++];
  job.done = std::move(done);
  job.stage.store(op_stage::launched, std::memory_order_release);
  lock.unlock();
  hooks_.wake();
}

void nccl_work_queue::mark_finished() {
  lock_type lock = lock_unless_stopped();
  nccl_op& job = *jobs_.front();
  job.scratch = {};
  job.held.clear();
  job.stage.store(op_stage::finished, std::memory_order_release);
  jobs_.pop_front();
  --launched_;
  lock.unlock();
  hooks_.wake();
}

bool nccl_work_queue::take_hellos(const std::vector<int>& members,
                                  std::vector<gpu_message::hello>& all) {
  lock_type lock = lock_unless_stopped();
  std::map<int, gpu_message::hello>& arrived = hellos_[members];
  if (arrived.size() < members.size())
    return false;
  for (int member : members)
    all.push_back(std::move(arrived.at(member)));
  hellos_.erase(members);
  return true;
}

bool nccl_work_queue::take_welcome(const std::vector<int>& members, gpu_message::welcome& welcome) {
  lock_type lock = lock_unless_stopped();
  auto found = welcomes_.extract(members);
  if (found)
    welcome = std::move(found.mapped());
  return !found.empty();
}

void nccl_work_queue::rest(const poll_pace& pace, bool may_sleep) {
  lock_type lock = lock_unless_stopped();
  poll_pace::clock::duration length = pace.rest();
  auto has_news = [this] { return has_news_; };
  if (length.count() > 0 && may_sleep && jobs_.empty())
    changed_.wait(lock, has_news);
  else if (length.count() > 0)
    changed_.wait_for(lock, length, has_news);
  bool had_news = std::exchange(has_news_, false);
  lock.unlock();
  if (length.count() == 0 && !had_news)
    std::this_thread::yield();
}

void nccl_work_queue::send(int to, gpu_message message) {
  if (to == world_rank_)
    deliver(std::move(message));
  else
    hooks_.post(to, std::move(message));
}

poll_pace::clock::time_point nccl_work_queue::last_phase_notice() const {
  lock_type lock{mutex_};
  return last_phase_notice_;
}

void nccl_work_queue::in_long_phase() {
  lock_type lock{mutex_};
  std::set<int> peers = peers_;
  lock.unlock();
  peers.insert(world_rank_);
  for (int peer : peers)
    send(peer, {world_rank_, gpu_message::in_long_phase{}});
}

bool nccl_work_queue::is_closed() const {
  lock_type lock{mutex_};
  return is_closed_;
}

bool nccl_work_queue::has_lost_peers() const {
  lock_type lock{mutex_};
  return !gone_.empty();
}

bool nccl_work_queue::await_stop(std::optional<device_limits::seconds> limit) {
  lock_type lock{mutex_};
  auto is_over = [this] { return verdict_ || is_closed_; };
  if (limit)
    return changed_.wait_for(lock, *limit, is_over);
  changed_.wait(lock, is_over);
  return true;
}

void nccl_work_queue::await_notes() {
  lock_type lock{mutex_};
  changed_.wait_for(lock, note_limit, [this] {
    return jobs_.empty() || is_closed_ || std::ranges::includes(noted_, warned_);
  });
}

void nccl_work_queue::abandon_all() {
  lock_type lock{mutex_};
  is_abandoned_ = true;
  for (const std::shared_ptr<nccl_op>& job : std::exchange(jobs_, {})) {
    job->verdict = verdict_;
    job->stage.store(op_stage::abandoned, std::memory_order_release);
  }
  launched_ = 0;
  lock.unlock();
  hooks_.wake();
}

} // namespace actors::detail
