#include "transport/nccl/job_board.hpp"

#include "actors/device.hpp"

#include <thread>

namespace actors::detail {

namespace {

/// NCCL blocks its caller when its own queue of work is full, so stay well below that.
constexpr std::size_t most_launched = 128;

/// A peer that has not answered by then is taken to be dead.
constexpr std::chrono::milliseconds note_limit{500};

} // namespace

void job_board::notify() {
  has_news_ = true;
  changed_.notify_one();
}

void job_board::submit(std::shared_ptr<device_job> job) {
  lock_type lock{mutex_};
  if (job->members != last_members_) {
    last_members_ = job->members;
    peers_.insert(last_members_->begin(), last_members_->end());
    peers_.erase(world_rank_);
  }
  if (is_abandoned_) {
    job->verdict = verdict_;
    job->stage.store(job_stage::abandoned, std::memory_order_release);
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

void job_board::deliver(device_letter letter) {
  lock_type lock{mutex_};
  notify();
  if (auto* hello = std::get_if<device_letter::hello>(&letter.content)) {
    hellos_[hello->members].insert_or_assign(letter.from, *hello);
  } else if (auto* welcome = std::get_if<device_letter::welcome>(&letter.content)) {
    welcomes_.insert_or_assign(welcome->members, *welcome);
  } else if (auto* aborting = std::get_if<device_letter::aborting>(&letter.content)) {
    gone_.emplace(letter.from, aborting->verdict);
    bool is_involved = std::ranges::any_of(
        jobs_, [&](const auto& job) { return std::ranges::count(*job->members, letter.from) > 0; });
    if (is_involved && !verdict_)
      stop(lock, aborting->verdict);
    else
      lock.unlock();
    send(letter.from, {world_rank_, device_letter::noted{}});
  } else if (std::holds_alternative<device_letter::noted>(letter.content)) {
    noted_.insert(letter.from);
  } else {
    last_excuse_ = poll_pace::clock::now();
  }
}

void job_board::abort(const std::exception_ptr& verdict) {
  lock_type lock{mutex_};
  if (!verdict_)
    stop(lock, verdict);
}

std::exception_ptr job_board::verdict() const {
  lock_type lock{mutex_};
  return verdict_;
}

// An aborted kernel stops waiting and carries on, so its mark passes as if all were well, and it
// may feed its peers garbage. So each rank first decides which jobs have really finished, and
// trusts no mark from then on; and it aborts only when its peers have noted that they must do the
// same.
void job_board::stop(lock_type& lock, const std::exception_ptr& verdict) {
  verdict_ = verdict;
  device_->interrupt(verdict_, retire_passed_jobs(), limits_.teardown);
  notify();
  warn_peers(lock);
  hooks_.wake();
}

aftermath job_board::retire_passed_jobs() {
  try {
    for (; launched_ > 0 && jobs_.front()->done.has_passed(); --launched_) {
      jobs_.front()->stage.store(job_stage::finished, std::memory_order_release);
      jobs_.pop_front();
    }
  } catch (const device_error&) {
    return aftermath::spoiled;
  }
  return launched_ > 0 ? aftermath::spoiled : aftermath::intact;
}

// It leaves `lock` unlocked.
void job_board::warn_peers(lock_type& lock) {
  std::vector<int> unwarned;
  for (int peer : peers_)
    if (warned_.insert(peer).second)
      unwarned.push_back(peer);
  device_letter letter{world_rank_, device_letter::aborting{verdict_}};
  lock.unlock();
  for (int peer : unwarned)
    send(peer, letter);
}

bool job_board::is_idle() const {
  lock_type lock{mutex_};
  return jobs_.empty();
}

void job_board::close() {
  lock_type lock{mutex_};
  is_closed_ = true;
  notify();
  if (!jobs_.empty() && !verdict_)
    stop(lock, std::make_exception_ptr(device_error{"the job ended before its GPU work did"}));
}

job_board::lock_type job_board::lock_unless_stopped() {
  lock_type lock{mutex_};
  if (verdict_)
    throw work_stopped{};
  return lock;
}

std::shared_ptr<device_job> job_board::next_waiting() {
  lock_type lock = lock_unless_stopped();
  return launched_ < std::min(jobs_.size(), most_launched) ? jobs_[launched_] : nullptr;
}

std::shared_ptr<device_job> job_board::oldest_launched() {
  lock_type lock = lock_unless_stopped();
  return launched_ > 0 ? jobs_.front() : nullptr;
}

void job_board::mark_launched(stream_mark done) {
  lock_type lock = lock_unless_stopped();
  device_job& job = *jobs_[launched_++];
  job.done = std::move(done);
  job.stage.store(job_stage::launched, std::memory_order_release);
  lock.unlock();
  hooks_.wake();
}

void job_board::mark_finished() {
  lock_type lock = lock_unless_stopped();
  device_job& job = *jobs_.front();
  job.scratch = {};
  job.held.clear();
  job.stage.store(job_stage::finished, std::memory_order_release);
  jobs_.pop_front();
  --launched_;
  lock.unlock();
  hooks_.wake();
}

bool job_board::take_hellos(const std::vector<int>& members,
                            std::vector<device_letter::hello>& all) {
  lock_type lock = lock_unless_stopped();
  std::map<int, device_letter::hello>& arrived = hellos_[members];
  if (arrived.size() < members.size())
    return false;
  for (int member : members)
    all.push_back(std::move(arrived.at(member)));
  hellos_.erase(members);
  return true;
}

bool job_board::take_welcome(const std::vector<int>& members, device_letter::welcome& welcome) {
  lock_type lock = lock_unless_stopped();
  auto found = welcomes_.extract(members);
  if (found)
    welcome = std::move(found.mapped());
  return !found.empty();
}

void job_board::rest(const poll_pace& pace, bool may_sleep) {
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

void job_board::send(int to, device_letter letter) {
  if (to == world_rank_)
    deliver(std::move(letter));
  else
    hooks_.post(to, std::move(letter));
}

poll_pace::clock::time_point job_board::last_excuse() const {
  lock_type lock{mutex_};
  return last_excuse_;
}

void job_board::excuse() {
  lock_type lock{mutex_};
  std::set<int> peers = peers_;
  lock.unlock();
  peers.insert(world_rank_);
  for (int peer : peers)
    send(peer, {world_rank_, device_letter::excuse{}});
}

bool job_board::is_closed() const {
  lock_type lock{mutex_};
  return is_closed_;
}

bool job_board::has_lost_peers() const {
  lock_type lock{mutex_};
  return !gone_.empty();
}

bool job_board::await_stop(std::optional<device_limits::seconds> limit) {
  lock_type lock{mutex_};
  auto is_over = [this] { return verdict_ || is_closed_; };
  if (limit)
    return changed_.wait_for(lock, *limit, is_over);
  changed_.wait(lock, is_over);
  return true;
}

void job_board::await_notes() {
  lock_type lock{mutex_};
  changed_.wait_for(lock, note_limit, [this] {
    return jobs_.empty() || is_closed_ || std::ranges::includes(noted_, warned_);
  });
}

void job_board::abandon_all() {
  lock_type lock{mutex_};
  is_abandoned_ = true;
  for (const std::shared_ptr<device_job>& job : std::exchange(jobs_, {})) {
    job->verdict = verdict_;
    job->stage.store(job_stage::abandoned, std::memory_order_release);
  }
  launched_ = 0;
  lock.unlock();
  hooks_.wake();
}

} // namespace actors::detail
