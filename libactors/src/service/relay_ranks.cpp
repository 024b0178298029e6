// The dispatcher's side of the relay: starting ranks, and keeping them in step with the leader's.

#include "service/relay.hpp"

#include "protocol/text.hpp"
#include "service/failure.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// How long a process may take over the library's own work, before `options::timeout` counts.
constexpr std::chrono::seconds grace_time{10};

/// How long after a failed start a loss may still be noticed that explains it.
constexpr std::chrono::seconds loss_time{1};

constexpr std::chrono::seconds look_time{1};

} // namespace

class relay::relayed_request final : public assignment {
public:
  relayed_request(relay& owner, submission request)
      : owner_(owner), request_(std::move(request)),
        work_(owner.owner_.make_request(request_.entry, request_.content)) {}

  const submission& content() const { return request_; }
  shared_request& work() override { return *work_; }

  void finish(const std::exception_ptr& verdict) override {
    if (verdict) {
      owner_.answer(request_.reply_to, {.failure = failure_for(verdict)});
      return;
    }
    service_result own;
    try {
      own.parts.push_back(work_->encode_results());
    } catch (...) {
      own.failure = message_failure_for(std::current_exception());
    }
    owner_.finish(request_.reply_to, std::move(own));
  }

  void reject(rejection why) override {
    owner_.answer(request_.reply_to, {.failure = failure_for(why)});
  }

private:
  relay& owner_;
  submission request_;
  std::unique_ptr<shared_request> work_;
};

std::unique_ptr<assignment> relay::make_assignment(submission request, std::string_view& name) {
  auto made = std::make_unique<relayed_request>(*this, std::move(request));
  name = made->work().name();
  return made;
}

// ---- Starting ranks ----

relay::started relay::start_ranks(const std::exception_ptr& cause) {
  lock held{mutex_};
  await_start_order(held);
  if (end_)
    std::rethrow_exception(end_);
  order_.reset();
  if (!next_)
    return lead_start(cause, held);
  present_ = std::move(*next_);
  next_.reset();
  starts_ = present_.restarts + 1;
  try {
    return join_ranks(held);
  } catch (...) {
    report(std::current_exception());
    throw;
  }
}

/// Returns when there is one, this process is to give it, or the service has ended.
void relay::await_start_order(lock& held) {
  for (clock::time_point began = clock::now();; changed_.wait_for(held, look_time)) {
    end(link_.failure());
    if (end_ || next_ || members_.leader() == self())
      return;
    if (seconds waited = clock::now() - began; waited > 2 * (settings_.timeout + grace_time)) {
      end(std::make_exception_ptr(
          error{fmt::format("process {} did not start the service's ranks within {}",
                            members_.leader(), duration_text(waited))}));
      return;
    }
  }
}

// A job can see a loss a moment before the link does. A restart that fails for a loss is therefore
// tried again, and counts once.
relay::started relay::lead_start(std::exception_ptr cause, lock& held) {
  auto has_loss = [this] { return members_.loss_among(present_.processes) != nullptr; };
  int restarts = std::max(starts_, has_loss() ? 1 : 0);
  starts_ = restarts + 1;
  for (;;) {
    std::vector<int> living = members_.living();
    if (std::shared_ptr<verdict> loss = members_.loss_among(present_.processes)) {
      bool has_majority = members_.has_majority();
      if (!has_majority)
        loss->disputes.front().notes.emplace_back(
            "the rest do not go on, since those may be doing so beyond a network split");
      cause = exception_for(loss);
      held.unlock();
      settings_.save_report(*loss);
      if (has_majority && restarts <= restarts_)
        settings_.log(log_level::warning,
                      fmt::format("the service goes on without {}: {}", rank_list(loss->suspects),
                                  loss->disputes.front().parties.front().detail));
      held.lock();
      end(has_majority ? nullptr : cause);
    }
    end(restarts > restarts_ ? cause : nullptr);
    if (end_)
      std::rethrow_exception(end_);
    present_ = {.ranks = static_cast<generation>(self()) << 32U | ++starts_led_,
                .restarts = restarts,
                .processes = std::move(living),
                .cause = cause ? failure_for(cause) : service_failure{}};
    try {
      return join_ranks(held);
    } catch (...) {
      held.lock();
      if (restarts == 0 || !changed_.wait_for(held, loss_time, has_loss))
        throw;
    }
  }
}

/// Starts this process's part of `present_`. It lets go of the lock.
relay::started relay::join_ranks(lock& held) {
  reported_verdict_ = nullptr;
  awaits_reports_since_.reset();
  settings chosen = job_settings();
  held.unlock();
  std::unique_ptr<job_driver> driver = owner_.start_job(std::move(chosen));
  lock again{mutex_};
  members_.settle(present_.processes);
  if (launcher_state* launcher = settings_.launcher())
    for (int process = 0; process < link_.where().process_count(); ++process)
      if (!std::ranges::binary_search(present_.processes, process))
        launcher->seats.at(process).is_written_off = true;
  return {std::move(driver), present_.ranks};
}

// The job knows nothing of the launcher, which is not to end the processes when the job fails.
settings relay::job_settings() {
  settings chosen = settings_;
  chosen.terms.clear();
  launch_info& ticket = chosen.launch.emplace(settings_.launch.value_or(launch_info{}));
  const std::vector<int>& processes = present_.processes;
  ticket.process = static_cast<int>(std::ranges::find(processes, self()) - processes.begin());
  ticket.processes = static_cast<int>(processes.size());
  ticket.address = link_.host_of(processes.front());
  ticket.launcher = nullptr;
  ticket.grace = grace_time;
  ticket.broadcast = [this, given = present_](std::string& directions) mutable {
    if (given.processes.front() != self()) {
      // What that process calls its host may mean another one here.
      std::size_t space = given.directions.find(' ');
      endpoint front = endpoint::parse(given.directions.substr(0, space));
      front.host = link_.host_of(given.processes.front());
      directions = front.text() + given.directions.substr(space);
      return;
    }
    given.directions = directions;
    send_to_others(given.processes, given);
  };
  ticket.check = [this] {
    if (std::exception_ptr cause = trouble())
      std::rethrow_exception(cause);
  };
  return chosen;
}

void relay::on(int /*from*/, start_order given) {
  lock held{mutex_};
  next_ = std::move(given);
  announce(held);
}

service_restart relay::present_start() {
  lock held{mutex_};
  return {present_.restarts, members_.ranks_of(present_.processes), present_.cause.message,
          present_.cause.json};
}

// ---- Whether they can go on ----

std::exception_ptr relay::trouble() {
  lock held{mutex_};
  return trouble_now();
}

// Only the leader acts on the loss of another. If the rest left the job first, it would blame them.
std::exception_ptr relay::trouble_now() {
  end(link_.failure());
  if (end_)
    return end_;
  if (next_)
    return exception_for(next_->cause);
  if (leads_present() || members_.is_lost(present_.processes.front()))
    if (std::shared_ptr<verdict> loss = members_.loss_among(present_.processes))
      return exception_for(std::move(loss));
  if (awaits_reports_since_ &&
      clock::now() - *awaits_reports_since_ > settings_.timeout + grace_time)
    for (int process : present_.processes)
      if (process != self() && !results_.contains(process))
        return std::make_exception_ptr(
            error{fmt::format("process {} did not give its ranks' results within {}", process,
                              duration_text(settings_.timeout + grace_time))});
  return reported_verdict_;
}

bool relay::has_ended() {
  lock held{mutex_};
  return end_ != nullptr;
}

bool relay::leads() {
  lock held{mutex_};
  return leads_present();
}

// ---- What all ranks run ----

void relay::share(step what, const assignment& work) {
  lock held{mutex_};
  if (!leads_present())
    return;
  results_.clear();
  run_order given{present_.ranks, what};
  if (what == step::request) {
    const submission& request = static_cast<const relayed_request&>(work).content();
    given.entry = request.entry;
    given.content = request.content;
  }
  send_to_others(present_.processes, std::move(given));
}

void relay::on(int from, const run_order& given) {
  order made{given.what};
  try {
    if (given.what == step::request)
      made.work = make_assignment({.entry = given.entry, .content = given.content}, made.name);
  } catch (...) {
    send(from, run_report{.ranks = given.ranks, .verdict = failure_for(std::current_exception())});
    return;
  }
  lock held{mutex_};
  if (given.ranks != present_.ranks)
    return;
  order_ = std::move(made);
  announce(held);
}

std::optional<relay::order> relay::take_order() {
  lock held{mutex_};
  return std::exchange(order_, std::nullopt);
}

void relay::report(const std::exception_ptr& verdict) {
  lock held{mutex_};
  link_.send(present_.processes.front(),
             run_report{present_.ranks, std::exchange(own_result_, {}),
                        verdict ? std::optional{failure_for(verdict)} : std::nullopt});
}

void relay::on(int from, run_report news) {
  lock held{mutex_};
  if (news.ranks != present_.ranks)
    return;
  if (!news.verdict)
    results_[from] = std::move(news.result);
  else if (!reported_verdict_)
    reported_verdict_ = exception_for(std::move(*news.verdict));
  announce(held);
}

bool relay::have_all_reported() {
  lock held{mutex_};
  if (!leads_present() || results_.size() + 1 == present_.processes.size())
    awaits_reports_since_.reset();
  else if (!awaits_reports_since_)
    awaits_reports_since_ = clock::now();
  return !awaits_reports_since_;
}

/// The ranks here have ended a request with the result `own`; and so have all, if this one leads.
void relay::finish(const return_address& to, service_result own) {
  lock held{mutex_};
  if (!leads_present()) {
    own_result_ = std::move(own);
    return;
  }
  for (auto& [process, theirs] : std::exchange(results_, {})) {
    std::ranges::move(theirs.parts, std::back_inserter(own.parts));
    if (!own.failure)
      own.failure = std::move(theirs.failure);
  }
  held.unlock();
  answer(to, std::move(own));
}

// ---- What one rank runs ----

std::optional<int> relay::index_of(int rank) const {
  const placement& where = link_.where();
  return where.is_own(rank) ? std::optional{rank - where.own().first_rank} : std::nullopt;
}

std::exception_ptr relay::start_task(int rank, rank_assignment& work) {
  int process = link_.where().process_of(rank);
  lock held{mutex_};
  if (!std::ranges::binary_search(present_.processes, process))
    return exception_for(members_.loss_of(process));
  link_.send(process,
             task_order{present_.ranks, rank, static_cast<relayed_message&>(work).content()});
  return nullptr;
}

void relay::on(int from, task_order given) {
  int index = given.rank - link_.where().own().first_rank;
  queue_.do_task(given.ranks, index, owner_.make_message(std::move(given.message)),
                 [this, from, rank = given.rank, ranks = given.ranks](bool has_thrown) {
                   link_.send(from, task_report{ranks, rank, has_thrown});
                 });
}

void relay::on(int /*from*/, task_report news) {
  queue_.end_task(news.ranks, news.rank, news.has_thrown);
}

} // namespace actors::detail
