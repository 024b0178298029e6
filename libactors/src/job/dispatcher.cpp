#include "job/dispatcher.hpp"

#include <algorithm>

namespace actors::detail {

dispatcher::dispatcher(policy rules) : rules_(std::move(rules)), host_(rules_.start_host()) {}

// Assignments answer, and are destroyed, without the lock: that runs a user's code.
void dispatcher::submit(std::unique_ptr<assignment> work, time_point deadline) {
  lock held{mutex_};
  std::size_t ahead = queue_.size() + (is_running_ ? 1 : 0);
  if (is_stopped_ || ahead > rules_.queue_limit) {
    rejection why = is_stopped_ ? rejection::stopped : rejection::queue_full;
    held.unlock();
    work->reject(why);
    return;
  }
  queue_.push_back({std::move(work), deadline});
  next_deadline_ = std::min(next_deadline_, deadline);
  changed_.notify_one();
}

void dispatcher::submit_first(std::unique_ptr<assignment> work) {
  lock held{mutex_};
  if (is_stopped_) {
    held.unlock();
    work->reject(rejection::stopped);
    return;
  }
  queue_.push_front({std::move(work), time_point::max()});
  changed_.notify_one();
}

void dispatcher::send_rank_task(int rank, rank_task work) {
  lock held{mutex_};
  if (takes_errands_)
    host_->send_rank_task(rank, std::move(work));
  else if (!is_stopped_)
    held_errands_.emplace_back(rank, std::move(work));
}

void dispatcher::stop() {
  lock held{mutex_};
  if (!std::exchange(is_stopped_, true) && host_)
    host_->cancel();
  changed_.notify_one();
}

std::exception_ptr dispatcher::serve() {
  lock held{mutex_};
  std::exception_ptr failure = serve_host(held);
  for (int restart = 0; failure && !is_stopped_ && restart < rules_.restarts; ++restart) {
    end_host(held);
    try {
      host_ = rules_.start_host();
      failure = serve_host(held);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }
  if (std::exchange(is_stopped_, true))
    failure = nullptr;

  std::deque<queued> unanswered = std::exchange(queue_, {});
  auto undone = std::exchange(held_errands_, {});
  held.unlock();
  for (const queued& each : unanswered) {
    if (failure)
      each.work->finish(failure);
    else
      each.work->reject(rejection::stopped);
  }
  held.lock();
  end_host(held);
  held.unlock();
  return failure;
}

/// Returns the verdict that these ranks cannot go on from, or null if the group was stopped.
std::exception_ptr dispatcher::serve_host(lock& held) {
  if (rules_.make_setup && !is_stopped_)
    if (std::exception_ptr failure = run(rules_.make_setup(*this), held))
      return failure;
  for (;;) {
    takes_errands_ = true;
    for (auto& [rank, work] : std::exchange(held_errands_, {}))
      host_->send_rank_task(rank, std::move(work));
    changed_.wait(held, [this] { return is_stopped_ || !queue_.empty(); });
    reject_overdue(held);
    if (is_stopped_)
      return nullptr;
    if (queue_.empty())
      continue;
    std::unique_ptr<assignment> next = std::move(queue_.front().work);
    queue_.pop_front();
    is_running_ = true;
    takes_errands_ = false;
    if (std::exception_ptr failure = run(std::move(next), held); failure && rules_.restarts)
      return failure;
  }
}

std::exception_ptr dispatcher::run(std::unique_ptr<assignment> work, lock& held) {
  std::optional<std::shared_ptr<const verdict>> outcome;
  host_->assign(work->work(), [this, &outcome](std::shared_ptr<const verdict> first) {
    lock told{mutex_};
    outcome = std::move(first);
    changed_.notify_one();
  });
  for (reject_overdue(held); !outcome; reject_overdue(held)) {
    if (time_point due = next_deadline_; due == time_point::max())
      changed_.wait(held);
    else
      changed_.wait_until(held, due);
  }

  std::exception_ptr failure = *outcome ? exception_for(*outcome) : nullptr;
  is_running_ = false;
  held.unlock();
  work->finish(failure);
  work.reset();
  held.lock();
  return failure;
}

void dispatcher::reject_overdue(lock& held) {
  time_point now = std::chrono::steady_clock::now();
  if (now < next_deadline_)
    return;
  std::vector<std::unique_ptr<assignment>> overdue;
  next_deadline_ = time_point::max();
  for (queued& each : queue_) {
    if (each.deadline <= now)
      overdue.push_back(std::move(each.work));
    else
      next_deadline_ = std::min(next_deadline_, each.deadline);
  }
  std::erase_if(queue_, [](const queued& each) { return each.work == nullptr; });
  held.unlock();
  for (const std::unique_ptr<assignment>& each : overdue)
    each->reject(rejection::deadline_passed);
  overdue.clear();
  held.lock();
}

void dispatcher::end_host(lock& held) {
  takes_errands_ = false;
  std::unique_ptr<host> ending = std::move(host_);
  held.unlock();
  ending.reset();
  held.lock();
}

} // namespace actors::detail
