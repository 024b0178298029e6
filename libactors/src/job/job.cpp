// A running job: where each message goes, and what follows a failure of the library itself.

#include "job/job.hpp"

#include "protocol/report.hpp"

namespace actors::detail {

void job::assign(body& work, std::string_view request, body_handlers tell) {
  or_cannot_start([&] {
    if (work.is_coroutine())
      driver_.start_progress_actor();
    work.prepare(engines_.size());
  });
  uses_progress_actor_ = work.is_coroutine();
  std::scoped_lock lock{body_mutex_};
  body_ = {body_.number + 1, &work, request};
  tell_owner_ = std::move(tell);
  // After a failure no call of it may meet a peer's, so it has to follow `give_up`.
  if (failure_->has_occurred())
    failure_->repeat();
  else
    tell_supervisor(body_);
}

void job::tell_supervisor(int from, supervisor_message message) noexcept {
  failure_->guard(internal_failure::whole_process, "a message to the supervisor", [&] {
    if (from == process() && peers_.control)
      keep_cause(message);
    driver_.to_supervisor(from, std::move(message));
  });
}

void job::keep_cause(const supervisor_message& message) const {
  auto keep = [this](int rank, const std::optional<detail::failure>& why) {
    if (why && why->cause)
      peers_.control->keep_cause(rank, why->cause);
  };
  if (const auto* reply = std::get_if<position_reply>(&message))
    keep(reply->rank, reply->where.failed);
  else if (const auto* ended = std::get_if<body_ended>(&message))
    keep(ended->rank, ended->thrown);
}

void job::tell_rank(int rank, engine_message message) noexcept {
  auto send_away = [&]<class Message>(Message& data) {
    if constexpr (std::is_constructible_v<data_message, Message>)
      router_.send(peers_.where.process_of(rank), rank_delivery{rank, std::move(data)});
  };
  failure_->guard(internal_failure::whole_process, "a message to a rank", [&] {
    if (context_->is_closed)
      return;
    if (peers_.where.is_own(rank))
      send_to_engine(index_of(rank), std::move(message));
    else
      std::visit(send_away, message);
  });
}

// A coroutine occupies its rank's actor while it computes, and enough of them occupy every worker.
void job::send_to_engine(int index, engine_message message) {
  if (uses_progress_actor_)
    driver_.to_progress_actor(index, std::move(message));
  else
    driver_.to_rank(index, widen<rank_message>(std::move(message)));
}

void job::send_to_rank(int rank, rank_order order) {
  std::visit(
      [&]<class Order>(Order& each) {
        if constexpr (std::is_same_v<Order, start_body>)
          driver_.to_rank(index_of(rank), each);
        else
          send_to_engine(index_of(rank), std::move(each));
      },
      order);
}

void job::send_to_neighbour(int process, link_message message) {
  router_.send(process, std::move(message));
}

std::optional<wait_accounts> job::take_waits() {
  return summary_ ? std::optional{summary_->take()} : std::nullopt;
}

void job::add_waits(const wait_accounts& accounts) {
  if (summary_)
    summary_->add(accounts);
}

void job::save_report(const verdict& outcome) {
  if (launcher_state* launcher = settings_.launcher(); launcher && outcome.kind == fault::failed)
    post_report(*launcher, report_text(outcome), launcher_state::report_stage::held);
  settings_.save_report(outcome);
  if (settings_.on_verdict)
    settings_.on_verdict(outcome);
}

// `actors run` prints a report once, however often it is given it.
void job::warn_of_stragglers(const std::string& text, const verdict& outcome) {
  launcher_state* launcher = settings_.launcher();
  if (launcher != nullptr)
    post_report(*launcher, report_text(outcome));
  warn(launcher != nullptr ? text : text + "\n" + report_text(outcome));
}

// `actors run` is not to hold it against the job how such a process ends.
void job::write_off(int process) {
  if (launcher_state* launcher = settings_.launcher())
    launcher->seats.at(process).is_written_off = true;
}

void job::on_conclusion(const body_concluded& reached, int leader, bool is_excluded) {
  has_all_summaries_ = leader == process();
  if (launcher_state* launcher = settings_.launcher(); launcher != nullptr && !is_excluded) {
    post_outcome(*launcher,
                 reached.outcome ? std::optional{report_text(*reached.outcome)} : std::nullopt);
    launcher->has_stragglers = reached.leaves_stragglers;
  }
  std::unique_lock lock{body_mutex_};
  if (!reached.leaves_stragglers || !tell_owner_.on_stragglers)
    return;
  body_handlers::handler tell = std::exchange(tell_owner_.on_stragglers, nullptr);
  lock.unlock();
  tell(reached.outcome);
}

void job::end_body(std::shared_ptr<const verdict> outcome) {
  std::unique_lock lock{body_mutex_};
  body_handlers tell = std::exchange(tell_owner_, {});
  lock.unlock();
  tell.on_end(std::move(outcome));
}

void job::on_look(bool has_stall) noexcept {
  if (failure_->take_news() &&
      !failure_->guard(internal_failure::whole_process, "ending the job",
                       [this] { end_after_failure(); }) &&
      !std::exchange(has_warned_of_failure_, true))
    settings_.log(log_level::warning,
                  "the job has failed, and is short of the memory or the thread that it needs to "
                  "say why; it keeps trying");
  if (has_stall || keeps_ticking_)
    tell_supervisor(tick{.has_stall = has_stall});
}

// Nothing is known of which messages were lost. These two are enough for a supervisor that knows
// nothing, and a further failure only leads here again.
void job::end_after_failure() {
  if (!failure_verdict_)
    failure_verdict_ = failure_->verdict_for(peers_.where);
  driver_.replace_dead_actors();
  std::scoped_lock lock{body_mutex_};
  driver_.to_supervisor(process(), give_up{failure_verdict_, failure_->text()});
  if (tell_owner_.on_end)
    driver_.to_supervisor(process(), body_);
}

} // namespace actors::detail
