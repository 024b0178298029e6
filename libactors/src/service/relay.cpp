// The clients' side of the relay: submissions, replies, losses and the service's end.

#include "service/relay.hpp"

#include "service/failure.hpp"

namespace actors::detail {

relay::relay(settings chosen, int restarts, owner tools, dispatcher& queue)
    : settings_(std::move(chosen)), restarts_(restarts), owner_(std::move(tools)), queue_(queue),
      link_(settings_, owner_.start_broker), members_(link_.where()),
      present_{.processes = members_.living()} {}

return_address relay::await_reply(reply_handler on_reply) {
  lock held{mutex_};
  open_.emplace(++last_opened_, std::move(on_reply));
  return {self(), last_opened_};
}

// If the leader has changed since `await_reply`, the client has had its answer, and so must not be
// served.
void relay::submit(submission request) {
  lock held{mutex_};
  if (!request.sender && !open_.contains(request.reply_to.number))
    return;
  std::exception_ptr cause = end_;
  int leader = members_.leader();
  held.unlock();
  if (cause)
    answer(request.reply_to, {.failure = failure_for(cause)});
  else
    send(leader, std::move(request));
}

void relay::answer(const return_address& to, service_result result) {
  if (to.number == 0)
    return;
  lock held{mutex_};
  int next = to.process == self() || members_.leader() == self() ? to.process : members_.leader();
  held.unlock();
  send(next, service_reply{to, std::move(result)});
}

void relay::send(int process, service_message message) {
  if (process == self())
    receive(process, std::move(message));
  else
    link_.send(process, message);
}

void relay::send_to_others(const std::vector<int>& processes, const service_message& message) {
  for (int process : processes)
    if (process != self())
      link_.send(process, message);
}

void relay::receive(int from, service_message message) {
  std::visit([&](auto& each) { on(from, std::move(each)); }, message);
}

void relay::on(int /*from*/, submission request) {
  return_address reply_to = request.reply_to;
  try {
    if (std::optional<int> rank = request.rank) {
      std::optional<generation> sender = request.sender;
      queue_.send_to_rank(*rank, owner_.make_message(std::move(request)), sender);
      return;
    }
    auto deadline = request.patience ? clock::now() + std::chrono::nanoseconds{*request.patience}
                                     : clock::time_point::max();
    std::string_view name;
    std::unique_ptr<assignment> work = make_assignment(std::move(request), name);
    queue_.submit(std::move(work), name, deadline);
  } catch (...) {
    if (reply_to.number == 0)
      throw;
    answer(reply_to, {.failure = message_failure_for(std::current_exception())});
  }
}

void relay::on(int /*from*/, service_reply reply) {
  if (int process = reply.to.process; process != self()) {
    link_.send(process, std::move(reply));
    return;
  }
  lock held{mutex_};
  auto awaited = open_.extract(reply.to.number);
  held.unlock();
  if (awaited)
    awaited.mapped()(std::move(reply.result));
}

void relay::on_loss(const process_lost& notice) {
  decltype(open_) orphaned;
  lock held{mutex_};
  bool has_led = notice.process == members_.leader();
  members_.lose(notice);
  std::shared_ptr<verdict> loss = members_.loss_among(present_.processes);
  if (notice.process == self()) {
    loss = members_.loss_of(self());
    loss->disputes.front().notes.emplace_back("the service has gone on without this process");
    end(exception_for(loss));
  } else if (has_led && !end_) {
    orphaned.swap(open_);
    next_.reset();
  }
  end_if_unused();
  announce(held);
  for (const auto& [number, on_reply] : orphaned)
    on_reply({.failure = failure_for(exception_for(loss))});
}

void relay::drop_handles() {
  lock held{mutex_};
  send_to_others(members_.living(), handles_dropped{});
  held.unlock();
  on(self(), handles_dropped{});
}

void relay::on(int from, handles_dropped /*news*/) {
  lock held{mutex_};
  unused_in_.insert(from);
  end_if_unused();
  announce(held);
}

void relay::end_if_unused() {
  if (std::ranges::includes(unused_in_, members_.living()))
    end(exception_for(failure_for(rejection::stopped)));
}

void relay::stop() {
  on(self(), service_ended{failure_for(rejection::stopped)});
}

void relay::on(int /*from*/, service_ended news) {
  lock held{mutex_};
  end(exception_for(std::move(news.cause)));
  announce(held);
}

// The others are told before the ranks here leave their job, which would look like a loss.
void relay::end(const std::exception_ptr& cause) {
  if (end_ || !cause)
    return;
  end_ = cause;
  if (speaks_for_all())
    send_to_others(members_.living(), service_ended{failure_for(cause)});
}

/// Wakes the dispatcher's thread, wherever it waits. It lets go of the lock.
void relay::announce(lock& held) {
  changed_.notify_all();
  held.unlock();
  queue_.wake();
}

std::exception_ptr relay::serve() {
  link_.open({[this](int from, service_message message) { receive(from, std::move(message)); },
              [this](const process_lost& notice) { on_loss(notice); }});
  queue_.serve();

  lock held{mutex_};
  std::exception_ptr cause = end_;
  service_failure told = failure_for(cause);
  bool may_post = speaks_for_all();
  held.unlock();
  if (launcher_state* launcher = settings_.launcher();
      launcher != nullptr && may_post && !launcher->seats.at(self()).is_written_off)
    post_outcome(*launcher,
                 told.code == service_error::stopped ? std::nullopt : std::optional{told.message});
  link_.close();

  held.lock();
  decltype(open_) unanswered = std::exchange(open_, {});
  held.unlock();
  for (const auto& [number, on_reply] : unanswered)
    on_reply({.failure = told});
  return cause;
}

} // namespace actors::detail
