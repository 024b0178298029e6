#include "job/dispatcher.hpp"

namespace actors::detail {

namespace {

/// A message to one rank that takes longer than this is put under the supervisor's watch.
constexpr std::chrono::milliseconds brief_task_time{100};

/// How long ranks that have ended get to let go of their state before new ones start.
constexpr std::chrono::milliseconds ending_time{1000};

/// How often it is seen whether those that took longer have done so.
constexpr std::chrono::milliseconds ending_poll_time{20};

/// Calls `answer`. If that throws, as for lack of memory, it calls `fail` with what was thrown.
template <std::invocable Answer, class Fail>
void answer_somehow(Answer answer, Fail fail) noexcept {
  try {
    answer();
  } catch (...) {
    try {
      fail(std::current_exception());
    } catch (...) { // NOLINT(bugprone-empty-catch): its destruction breaks its promise
    }
  }
}

template <class Answer>
void answer_somehow(assignment& work, Answer answer) noexcept {
  answer_somehow(answer, [&](const std::exception_ptr& thrown) { work.finish(thrown); });
}

} // namespace

/// A body that stands for the ranks' tasks, since only bodies are supervised. A rank begins it once
/// its task is over, so a stuck task makes it late; and it throws what its task has thrown.
class dispatcher::task_check final : public assignment, private body {
public:
  explicit task_check(dispatcher& owner) : owner_(owner), generation_(owner.generation_) {}

  body& work() override { return *this; }
  void finish(const std::exception_ptr& /*verdict*/) override {}
  void reject(rejection /*why*/) override {}

private:
  bool is_coroutine() const override { return true; }
  void prepare(std::size_t /*ranks*/) override {}

  task<> start(rank_context& /*self*/, std::size_t index) override {
    lock held{owner_.mutex_};
    std::exception_ptr thrown = owner_.tasks_.thrown_by(static_cast<int>(index));
    if (thrown && generation_ == owner_.generation_)
      std::rethrow_exception(thrown);
    co_return;
  }

  dispatcher& owner_;
  generation generation_;
};

dispatcher::dispatcher(policy rules)
    : rules_(std::move(rules)),
      tasks_([this](int rank, rank_task_queue::task work) { start_task(rank, std::move(work)); }) {}

void dispatcher::start() {
  lock held{mutex_};
  start_ranks(held);
  changed_.notify_one();
}

void dispatcher::start_ranks(lock& held) {
  std::list<started_ranks> started(1);
  held.unlock();
  started.front().driver = rules_.start_job();
  held.lock();
  present_ = std::move(started);
}

// Assignments answer, and are destroyed, without the lock: that runs a user's code.
void dispatcher::submit(std::unique_ptr<assignment> work, std::string_view request,
                        time_point deadline) {
  lock held{mutex_};
  std::size_t ahead = queue_.size() + (is_running_ ? 1 : 0);
  if (is_stopped_ || ahead > rules_.queue_limit) {
    rejection why = is_stopped_ ? rejection::stopped : rejection::queue_full;
    held.unlock();
    work->reject(why);
    return;
  }
  queue_.emplace_back() = {std::move(work), request, deadline};
  next_deadline_ = std::min(next_deadline_, deadline);
  changed_.notify_one();
}

void dispatcher::send_to_rank(int rank, rank_task_queue::task work,
                              std::optional<generation> sender) {
  lock held{mutex_};
  if (is_stopped_ || sender.value_or(generation_) != generation_)
    return;
  tasks_.hold(rank, std::move(work), sender.has_value());
  if (takes_tasks_ && queue_.empty())
    tasks_.release();
  if (takes_tasks_ && !is_watching_tasks_)
    changed_.notify_one();
}

void dispatcher::start_task(int rank, rank_task_queue::task work) {
  std::string_view name = work->name();
  auto run = [this, rank, work = std::move(work), started = generation_](rank_context& self) {
    std::exception_ptr thrown;
    try {
      work->run(self);
    } catch (...) {
      thrown = std::current_exception();
    }
    lock held{mutex_};
    if (started != generation_)
      return;
    tasks_.on_end(rank, thrown);
    if (thrown || (tasks_.is_idle() && !queue_.empty()))
      changed_.notify_one();
  };
  job& ranks = present_.front().driver->driven();
  ranks.failure()->guard(rank, "a message to it",
                         [&] { ranks.send_task(rank, {name, std::move(run)}); });
}

void dispatcher::stop() {
  lock held{mutex_};
  if (!std::exchange(is_stopped_, true) && !present_.empty())
    present_.front().driver->driven().cancel();
  changed_.notify_one();
}

std::exception_ptr dispatcher::serve() {
  lock held{mutex_};
  changed_.wait(held, [this] { return is_stopped_ || !present_.empty(); });
  std::exception_ptr failure;
  for (int restart = 0; !is_stopped_; ++restart) {
    try {
      if (restart > 0)
        start_ranks(held);
      failure = serve_ranks(held);
    } catch (...) {
      failure = std::current_exception();
      if (!held)
        held.lock();
    }
    if (is_stopped_ || restart >= rules_.restarts.value_or(0))
      break;
    retire_ranks(held, failure);
  }
  if (std::exchange(is_stopped_, true))
    failure = nullptr;

  std::list<queued> unanswered = std::move(queue_);
  queue_.clear();
  held.unlock();
  for (const queued& each : unanswered)
    answer_somehow(*each.work, [&] {
      failure ? each.work->finish(failure) : each.work->reject(rejection::stopped);
    });
  unanswered.clear();
  held.lock();
  retire_ranks(held, failure);
  return failure;
}

/// Returns the verdict that these ranks cannot go on from, or null if the group was stopped.
std::exception_ptr dispatcher::serve_ranks(lock& held) {
  if (rules_.make_setup && !is_stopped_)
    if (std::exception_ptr failure =
            run(rules_.make_setup(*this, generation_), rules_.setup_name, held))
      return failure;
  for (;;) {
    if (std::exception_ptr failure = await_turn(held); failure || is_stopped_)
      return failure;
    queued next = std::move(queue_.front());
    queue_.pop_front();
    is_running_ = true;
    takes_tasks_ = false;
    if (std::exception_ptr failure = run(std::move(next.work), next.request, held);
        failure && rules_.restarts)
      return failure;
  }
}

/// Lets the ranks do their tasks until those are done and an assignment waits. Returns the verdict
/// on a task that has thrown or is stuck, or null.
std::exception_ptr dispatcher::await_turn(lock& held) {
  takes_tasks_ = true;
  tasks_.release();
  for (wait(held, time_point::min()); !is_stopped_;) {
    if (queue_.empty())
      tasks_.release();
    is_watching_tasks_ = !tasks_.is_idle();
    if (!is_watching_tasks_ && !queue_.empty())
      break;
    if (!is_watching_tasks_) {
      wait(held);
    } else if (rank_task_queue::concern first = tasks_.first_concern();
               !first.has_thrown && clock::now() - brief_task_time < first.since) {
      wait(held, first.since + brief_task_time);
    } else if (std::exception_ptr failure =
                   run(std::make_unique<task_check>(*this), first.name, held)) {
      return failure;
    }
  }
  return nullptr;
}

std::exception_ptr dispatcher::run(std::unique_ptr<assignment> work, std::string_view request,
                                   lock& held) {
  started_ranks& ranks = present_.front();
  ranks.outcome.reset();
  auto tell = [this, &ranks](bool have_all_ended) {
    return [this, &ranks, have_all_ended](std::shared_ptr<const verdict> first) {
      lock told{mutex_};
      ranks.outcome = std::move(first);
      ranks.is_running = !have_all_ended;
      changed_.notify_one();
    };
  };
  std::exception_ptr failure;
  job& running = ranks.driver->driven();
  try {
    body_handlers handlers{tell(true)};
    if (rules_.restarts)
      handlers.on_stragglers = tell(false);
    running.assign(work->work(), request, std::move(handlers));
    ranks.is_running = true;
    while (!ranks.outcome)
      wait(held);
    failure = *ranks.outcome ? exception_for(*ranks.outcome) : nullptr;
  } catch (...) {
    failure = std::current_exception();
    // Other processes would take the next body for this one.
    if (!ranks.outcome)
      running.failure()->report(internal_failure::whole_process, "starting a body", failure);
  }

  is_running_ = false;
  bool has_stragglers = ranks.is_running;
  held.unlock();
  answer_somehow(*work, [&] { work->finish(failure); });
  if (!has_stragglers)
    work.reset();
  held.lock();
  ranks.work = std::move(work);
  return failure;
}

/// Waits for news or for `limit`, and then does what has become due. It never throws.
void dispatcher::wait(lock& held, time_point limit) {
  if (!std::ranges::all_of(retired_, &started_ranks::is_running))
    limit = std::min(limit, clock::now() + ending_poll_time);
  if (time_point due = std::min(limit, next_deadline_); due == time_point::max())
    changed_.wait(held);
  else if (due > clock::now())
    changed_.wait_until(held, due);
  end_finished_ranks(held, {});

  time_point now = clock::now();
  if (now < next_deadline_)
    return;
  std::list<queued> overdue;
  next_deadline_ = time_point::max();
  for (auto each = queue_.begin(); each != queue_.end();) {
    if (each->deadline <= now)
      overdue.splice(overdue.end(), queue_, each++);
    else
      next_deadline_ = std::min(next_deadline_, (each++)->deadline);
  }
  held.unlock();
  for (const queued& each : overdue)
    answer_somehow(*each.work, [&] { each.work->reject(rejection::deadline_passed); });
  overdue.clear();
  held.lock();
}

void dispatcher::retire_ranks(lock& held, const std::exception_ptr& failure) {
  takes_tasks_ = false;
  ++generation_;
  for (started_ranks& each : present_)
    if (each.is_running)
      each.driver->driven().cancel();
  retired_.splice(retired_.end(), present_);
  std::list<rank_task_queue::entry> unanswered = tasks_.reset();
  if (is_stopped_)
    unanswered.splice(unanswered.end(), tasks_.take_held());
  held.unlock();
  for (const rank_task_queue::entry& each : unanswered)
    answer_somehow([&] { each.work->fail(failure); },
                   [&](const auto& thrown) { each.work->fail(thrown); });
  unanswered.clear();
  held.lock();
  end_finished_ranks(held, ending_time);
}

// Rank actors need a worker in order to exit, and stuck handlers may hold all. The queue must not
// wait for that.
void dispatcher::end_finished_ranks(lock& held, std::chrono::milliseconds patience) {
  for (auto next = retired_.begin(); next != retired_.end();) {
    auto each = next++;
    if (each->is_running)
      continue;
    held.unlock();
    if (each->driver->stop(patience))
      retired_.erase(each);
    held.lock();
  }
}

void dispatcher::await_stragglers() {
  lock held{mutex_};
  changed_.wait(held,
                [this] { return std::ranges::none_of(retired_, &started_ranks::is_running); });
  held.unlock();
  retired_.clear();
}

} // namespace actors::detail
