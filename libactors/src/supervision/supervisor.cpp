#include "supervision/supervisor.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

supervisor::supervisor(const supervision_settings& job, const placement& where,
                       supervisor_port& port, int predecessors)
    : settings_(job), where_(where), port_(port), processes_(where),
      agreement_(where.process_count()),
      lead_(job, where, port,
            static_cast<std::uint64_t>(predecessors) * where.process_count() + where.self(),
            [this](int process, peer_message message) { send(process, std::move(message)); }) {}

template <class News>
void supervisor::pass_up(int from, News news) {
  if constexpr (requires { news.body; })
    news.body = from == where_.self() ? body_ : news.body;
  if (from == where_.self() && leader_ != where_.self()) {
    port_.send_to_process(leader_, std::move(news));
    return;
  }
  if constexpr (requires { news.body; }) {
    bool is_over = agreement_.is_over(news.body);
    if (news.body > led_body_ && !is_over)
      lead_.expect(led_body_ = news.body);
    if (std::is_same_v<News, body_ended> && (news.body != led_body_ || is_over))
      return;
  }
  lead_.receive(std::move(news));
}

void supervisor::receive(int from, supervisor_message message) {
  if (processes_.is_lost(from))
    return;
  dispatch(from, std::move(message));
  end_if_done();
}

void supervisor::dispatch(int from, supervisor_message message) {
  std::visit([&](auto& each) { on(from, std::move(each)); }, message);
}

void supervisor::send(int process, peer_message message) {
  if (process == where_.self())
    dispatch(process, widen<supervisor_message>(std::move(message)));
  else
    port_.send_to_process(process, std::move(message));
}

void supervisor::send_to_peers(const peer_message& message) {
  for (int process : processes_.peers())
    port_.send_to_process(process, message);
}

// The owner repeats this after `give_up`, since the first or its consequences may have been lost.
void supervisor::on(int /*from*/, const run_body& order) {
  if (order.number > body_) {
    body_ = order.number;
    is_running_ = true;
    ended_.clear();
    if (body_ > led_body_ && leader_ == where_.self())
      lead_.expect(led_body_ = body_, order.request);
  }
  if (is_running_ && order.number == body_)
    for (int rank : where_.ranks_of(where_.self()))
      port_.send_to_rank(rank, start_body{order.number, order.work});
}

void supervisor::on(int from, body_ended news) {
  if (from != where_.self() ||
      (is_running_ && news.body == body_ && ended_.try_emplace(news.rank, news).second))
    pass_up(from, std::move(news));
}

void supervisor::on(int from, const body_concluded& reached) {
  if (!agreement_.hear(from, reached))
    return;
  if (!reached.leaves_stragglers && led_body_ == reached.body)
    lead_.stand_down();
  port_.on_conclusion({reached.body, agreement_.conclusion().outcome, reached.leaves_stragglers},
                      leader_, is_excluded_);
  send_to_peers(reached);
}

void supervisor::on(int /*from*/, query_position order) {
  port_.send_to_rank(order.rank, order);
}

void supervisor::on(int /*from*/, freeze order) {
  port_.send_to_rank(order.rank, order);
}

void supervisor::on(int /*from*/, apply_ruling order) {
  if (order.decision.shrunk)
    for (int process : processes_.write_off(*order.decision.shrunk))
      port_.write_off(process);
  int rank = order.rank;
  port_.send_to_rank(rank, std::move(order));
}

void supervisor::on(int from, cancel_job order) {
  // A group that is destroyed between bodies has nothing to call off in other processes.
  if (from == where_.self() && !is_running_ && where_.spans_processes())
    return;
  is_cancelled_ = is_cancelled_ || from == where_.self();
  pass_up(from, order);
}

void supervisor::on(int /*from*/, status_reply reply) {
  port_.show_status(std::move(reply.text));
}

void supervisor::on(int /*from*/, const process_silent& news) {
  if (processes_.is_lost(news.process))
    return;
  processes_.set_silent(news.process, news.length > seconds{0});
  if (news.length > seconds{0} && processes_.is_lowest_heard())
    port_.warn(fmt::format("the process of {} has not answered for {}, and is lost after {}",
                           rank_list(where_.ranks_of(news.process)), duration_text(news.length),
                           duration_text(settings_.lost_after)));
}

// The lost process is told too, in case it comes back. The notice goes before anything that follows
// from it, so a new leader knows that it is one by the time that it is sent news.
void supervisor::on(int /*from*/, const process_lost& notice) {
  if (notice.process == where_.self()) {
    std::vector<int> own = where_.ranks_of(where_.self());
    leave_job(std::make_shared<verdict>(
                  verdict{.kind = fault::lost,
                          .suspects = own,
                          .disputes = {{.parties = {{own, stance::lost, {}, notice.reason}},
                                        .notes = {"the job has gone on without this process"}}}}),
              notice.reason);
  } else if (!processes_.is_lost(notice.process)) {
    send_to_peers(notice);
    processes_.lose(notice.process);
    lead_.lose(notice);
    follow_new_leader();
  }
}

void supervisor::on(int /*from*/, const give_up& order) {
  send_to_peers(process_lost{where_.self(), order.reason, true, true});
  for (int rank : where_.ranks_of(where_.self()))
    port_.send_to_rank(rank, abort_calls{order.outcome});
  leave_job(order.outcome, order.reason);
  lead_.receive(survey_request{});
}

// From then on it is a job of its own, whose every communicator is broken.
void supervisor::leave_job(std::shared_ptr<const verdict> outcome, const std::string& reason) {
  is_excluded_ = where_.spans_processes();
  lead_.exclude(std::move(outcome));
  for (int process : processes_.peers()) {
    processes_.lose(process);
    lead_.lose({process, reason});
  }
  follow_new_leader();
}

void supervisor::follow_new_leader() {
  if (int lowest = processes_.leader(); std::exchange(leader_, lowest) == lowest || !is_running_)
    return;
  if (is_cancelled_)
    pass_up(where_.self(), cancel_job{});
  else
    pass_up(where_.self(), survey_request{});
  for (const auto& [rank, news] : ended_)
    pass_up(where_.self(), news);
}

void supervisor::end_if_done() {
  if (is_running_ && std::ssize(ended_) == where_.own().ranks &&
      agreement_.may_end(body_, processes_.peers())) {
    is_running_ = false;
    port_.end_body(agreement_.conclusion().outcome);
  }
}

} // namespace actors::detail
