#include "job/dispatcher.hpp"

namespace actors::detail {

namespace {

/// A message to one rank that takes longer than this is put under the supervisor's watch.
constexpr std::chrono::milliseconds brief_task_time{100};

/// How long ranks that have ended get to let go of their state before new ones start.
constexpr std::chrono::milliseconds ending_time{1000};

/// How often it is seen whether those that took longer have done so.
constexpr std::chrono::milliseconds ending_poll_time{20};

/// How often it is seen whether there is trouble that cannot announce itself.
constexpr std::chrono::seconds trouble_poll_time{1};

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

void fail_somehow(rank_assignment& work, const std::exception_ptr& verdict) noexcept {
  answer_somehow([&] { work.fail(verdict); },
                 [&](const std::exception_ptr& thrown) { work.fail(thrown); });
}

/// What a rank keeps of a task that has thrown.
struct failed_task {
  std::exception_ptr thrown;
};

void run_task(const rank_task_queue::task& work, const std::function<void(bool)>& on_end,
              rank_context& self) {
  auto& failed = self.state<failed_task>();
  try {
    work->run(self);
  } catch (...) {
    failed.thrown = std::current_exception();
  }
  on_end(failed.thrown != nullptr);
}

/// A body that stands for the ranks' tasks, since only bodies are supervised. A rank begins it once
/// its task is over, so a stuck task makes it late; and it throws what its task has thrown.
class task_check final : public assignment, private body {
public:
  body& work() override { return *this; }
  void finish(const std::exception_ptr& /*verdict*/) override {}
  void reject(rejection /*why*/) override {}

private:
  bool is_coroutine() const override { return true; }
  void prepare(std::size_t /*ranks*/) override {}

  task<> start(rank_context& self, std::size_t /*index*/) override {
    if (std::exception_ptr thrown = self.state<failed_task>().thrown)
      std::rethrow_exception(thrown);
    co_return;
  }
};

} // namespace

dispatcher::dispatcher(policy rules)
    : rules_(std::move(rules)),
      tasks_([this](int rank, rank_task_queue::task work) { start_task(rank, std::move(work)); }) {}

void dispatcher::start() {
  lock held{mutex_};
  start_ranks(held, nullptr);
  changed_.notify_one();
}

void dispatcher::start_ranks(lock& held, const std::exception_ptr& cause) {
  std::list<started_ranks> started(1);
  other_processes::started made{nullptr, generation_};
  held.unlock();
  if (rules_.others != nullptr)
    made = rules_.others->start_ranks(cause);
  else
    made.driver = rules_.start_job();
  held.lock();
  started.front().driver = std::move(made.driver);
  generation_ = made.number;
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
  if (std::optional<int> index = rules_.others ? rules_.others->index_of(rank) : rank) {
    give_task(*index, std::move(work),
              std::bind_front(&dispatcher::end_task, this, generation_, rank));
  } else if (std::exception_ptr loss = rules_.others->start_task(rank, *work)) {
    undeliverable_.emplace_back(std::move(work), std::move(loss));
    tasks_.on_end(rank, false);
    changed_.notify_one();
  }
}

void dispatcher::do_task(generation ranks, int index, rank_task_queue::task work,
                         std::function<void(bool)> on_end) {
  lock held{mutex_};
  if (ranks == generation_ && !present_.empty())
    give_task(index, std::move(work), std::move(on_end));
}

void dispatcher::give_task(int index, rank_task_queue::task work,
                           std::function<void(bool)> on_end) {
  job& ranks = present_.front().driver->driven();
  ranks.failure()->guard(ranks.rank_at(index), "a message to it", [&] {
    std::string_view name = work->name();
    ranks.send_task(index, {name, std::bind_front(run_task, std::move(work), std::move(on_end))});
  });
}

void dispatcher::end_task(generation ranks, int rank, bool has_thrown) {
  lock held{mutex_};
  if (ranks != generation_)
    return;
  tasks_.on_end(rank, has_thrown);
  if (has_thrown || (tasks_.is_idle() && !queue_.empty()))
    changed_.notify_one();
}

// The lock keeps the job from being ended, once the body is over, while the message is being sent.
void dispatcher::resume(job& ranks, int index, std::coroutine_handle<> suspended) {
  lock held{mutex_};
  ranks.send_task(index, {{}, [suspended](rank_context& /*self*/) { suspended.resume(); }});
}

void dispatcher::wake() {
  lock held{mutex_};
  changed_.notify_one();
}

void dispatcher::stop() {
  lock held{mutex_};
  if (!std::exchange(is_stopped_, true) && !present_.empty()) {
    present_.front().driver->driven().cancel();
    if (rules_.on_cancel)
      rules_.on_cancel(generation_);
  }
  changed_.notify_one();
}

std::exception_ptr dispatcher::serve() {
  lock held{mutex_};
  other_processes* others = rules_.others;
  changed_.wait(held, [&] { return is_stopped_ || !present_.empty() || others != nullptr; });
  std::exception_ptr failure;
  for (int restart = 0; !is_stopped_; ++restart) {
    try {
      if (present_.empty())
        start_ranks(held, failure);
      failure =
          others && !others->leads() ? follow_orders(held, failure) : serve_ranks(held, failure);
    } catch (...) {
      failure = std::current_exception();
      if (!held)
        held.lock();
    }
    if (is_stopped_ || (others ? others->has_ended() : restart >= rules_.restarts.value_or(0)))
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
std::exception_ptr dispatcher::serve_ranks(lock& held, const std::exception_ptr& cause) {
  if (rules_.make_setup && !is_stopped_)
    if (std::exception_ptr failure = set_up(held, cause))
      return failure;
  for (;;) {
    if (std::exception_ptr failure = await_turn(held); failure || is_stopped_)
      return failure;
    queued next = std::move(queue_.front());
    queue_.pop_front();
    is_running_ = true;
    takes_tasks_ = false;
    if (std::exception_ptr failure = run(step::request, std::move(next.work), next.request, held);
        failure && rules_.restarts)
      return failure;
  }
}

/// The same, where another process leads.
std::exception_ptr dispatcher::follow_orders(lock& held, const std::exception_ptr& cause) {
  std::exception_ptr failure;
  while (!failure && !is_stopped_) {
    std::optional<other_processes::order> next = rules_.others->take_order();
    if (!next) {
      if (failure = trouble(); !failure)
        wait(held);
      continue;
    }
    if (next->what == step::task_check)
      next->work = std::make_unique<task_check>();
    failure = next->what == step::setup ? set_up(held, cause)
                                        : run(next->what, std::move(next->work), next->name, held);
    rules_.others->report(failure);
  }
  return failure;
}

std::exception_ptr dispatcher::set_up(lock& held, const std::exception_ptr& cause) {
  job& ranks = present_.front().driver->driven();
  held.unlock();
  std::unique_ptr<assignment> work = rules_.make_setup(ranks, generation_, cause);
  held.lock();
  return is_stopped_ ? nullptr : run(step::setup, std::move(work), rules_.setup_name, held);
}

/// Lets the ranks do their tasks until those are done and an assignment waits. Returns the verdict
/// on a task that has thrown or is stuck, or null.
std::exception_ptr dispatcher::await_turn(lock& held) {
  takes_tasks_ = true;
  tasks_.release();
  for (wait(held, time_point::min()); !is_stopped_;) {
    if (std::exception_ptr failure = trouble())
      return failure;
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
                   run(step::task_check, std::make_unique<task_check>(), first.name, held)) {
      return failure;
    }
  }
  return nullptr;
}

std::exception_ptr dispatcher::run(step what, std::unique_ptr<assignment> work,
                                   std::string_view request, lock& held) {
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
    if (rules_.others != nullptr)
      rules_.others->share(what, *work);
    failure = await_outcome(ranks, held);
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

/// Trouble with another process ends the wait, and may leave the ranks running.
std::exception_ptr dispatcher::await_outcome(started_ranks& ranks, lock& held) {
  for (;; wait(held)) {
    if (ranks.outcome && *ranks.outcome)
      return exception_for(*ranks.outcome);
    if (ranks.outcome && (rules_.others == nullptr || rules_.others->have_all_reported()))
      return nullptr;
    if (std::exception_ptr failure = trouble())
      return failure;
  }
}

/// Waits for news or for `limit`, and then does what has become due. It never throws.
void dispatcher::wait(lock& held, time_point limit) {
  if (!std::ranges::all_of(retired_, &started_ranks::is_running))
    limit = std::min(limit, clock::now() + ending_poll_time);
  if (rules_.others != nullptr)
    limit = std::min(limit, clock::now() + trouble_poll_time);
  if (!undeliverable_.empty())
    limit = time_point::min();
  if (time_point due = std::min(limit, next_deadline_); due == time_point::max())
    changed_.wait(held);
  else if (due > clock::now())
    changed_.wait_until(held, due);
  end_finished_ranks(held, {});
  fail_undeliverable(held);
  reject_overdue(held);
}

// An answer can drop the last handle to a service, which then calls back here.
void dispatcher::fail_undeliverable(lock& held) {
  if (undeliverable_.empty())
    return;
  auto failed = std::exchange(undeliverable_, {});
  held.unlock();
  for (const auto& [work, loss] : failed)
    fail_somehow(*work, loss);
  failed.clear();
  held.lock();
}

void dispatcher::reject_overdue(lock& held) {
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
  if (rules_.on_cancel)
    rules_.on_cancel(generation_);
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
    fail_somehow(*each.work, failure);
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
