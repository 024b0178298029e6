#include "supervision/supervisor.hpp"

namespace actors::detail {

supervisor::supervisor(const supervision_settings& job, const placement& where,
                       supervisor_port& port, int predecessors)
    : settings_(job), where_(where), port_(port),
      author_(static_cast<std::uint64_t>(predecessors) * where.process_count() + where.self()),
      overlay_(job, where, ring{where}, make_handlers()) {}

overlay::handlers supervisor::make_handlers() {
  return {
      .send =
          [this](int process, link_message message) {
            port_.send_to_neighbour(process, std::move(message));
          },
      .warn = [this](const std::string& text) { port_.warn(text); },
      .on_loss = [this](const process_lost& notice) { on_loss(notice); },
      .on_term = [this] { on_term(); },
      .on_message =
          [this](int from, peer_message message) {
            dispatch(from, widen<supervisor_message>(std::move(message)));
          },
      .on_conclusion = [this](int from,
                              const body_concluded& reached) { on_conclusion(from, reached); },
      .on_silence = [this](int process, bool is_silent) { lead().set_silent(process, is_silent); },
      .on_trouble = [this](int from,
                           const payload_trouble& news) { lead().note_trouble(from, news); }};
}

lead_supervisor& supervisor::lead() {
  if (!lead_) {
    lead_ = std::make_unique<lead_supervisor>(
        settings_, where_, port_, author_,
        lead_supervisor::outlets{
            [this](int process, peer_message message) { send(process, std::move(message)); },
            [this](const body_concluded& reached) { on_conclusion(where_.self(), reached); }});
    if (where_.self() != 0)
      lead_->start_over();
    for (const process_lost& each : losses_)
      lead_->lose(each);
  }
  return *lead_;
}

template <class News>
void supervisor::pass_up(int from, News news) {
  if constexpr (requires { news.body; })
    news.body = from == where_.self() ? body_ : news.body;
  if (!overlay_.leads()) {
    overlay_.send_up(std::move(news));
    return;
  }
  if constexpr (requires { news.body; }) {
    bool is_over = agreement_.is_over(news.body);
    if (news.body > led_body_ && !is_over)
      lead().expect(led_body_ = news.body, news.body == body_ ? request_ : "");
    if (std::is_same_v<News, body_ended> && (news.body != led_body_ || is_over))
      return;
  }
  lead().receive(std::move(news));
}

void supervisor::receive(int from, supervisor_message message) {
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
    overlay_.send_down(process, std::move(message));
}

// The owner repeats this after `give_up`, since the first or its consequences may have been lost.
void supervisor::on(int /*from*/, const run_body& order) {
  if (order.number > body_) {
    body_ = order.number;
    request_ = order.request;
    is_running_ = true;
    ended_.clear();
    if (body_ > led_body_ && overlay_.leads())
      lead().expect(led_body_ = body_, request_);
    overlay_.wake();
    if (!frozen_.empty())
      pass_up(where_.self(), survey_request{.needs_thaw = true});
  }
  if (is_running_ && order.number == body_)
    for (int rank : where_.ranks_of(where_.self()))
      port_.send_to_rank(rank, start_body{order.number, order.work});
}

void supervisor::on(int from, body_ended news) {
  if (from == where_.self()) {
    if (!is_running_ || news.body != body_ || !ended_.try_emplace(news.rank, news).second)
      return;
    if (std::ssize(ended_) == where_.own().ranks && !overlay_.leads())
      if (std::optional<wait_accounts> waits = port_.take_waits())
        overlay_.send_up(wait_report{std::move(*waits)});
  }
  pass_up(from, std::move(news));
}

void supervisor::on(int /*from*/, const wait_report& report) {
  port_.add_waits(report.accounts);
}

void supervisor::on(int /*from*/, query_position order) {
  port_.send_to_rank(order.rank, order);
}

void supervisor::on(int /*from*/, freeze order) {
  frozen_.insert(order.rank);
  port_.send_to_rank(order.rank, order);
}

void supervisor::on(int /*from*/, apply_ruling order) {
  if (order.decision.shrunk)
    write_off(*order.decision.shrunk);
  int rank = order.rank;
  frozen_.erase(rank);
  port_.send_to_rank(rank, std::move(order));
}

void supervisor::write_off(const shrink_result& outcome) {
  if (outcome.recovered.empty())
    return;
  unneeded_.insert(outcome.written_off.begin(), outcome.written_off.end());
  unneeded_.insert(outcome.left_behind.begin(), outcome.left_behind.end());
  for (int process = 0; process < where_.process_count(); ++process)
    if (std::ranges::all_of(where_.ranks_of(process),
                            [&](int rank) { return unneeded_.contains(rank); }))
      port_.write_off(process);
}

void supervisor::on(int from, cancel_job order) {
  // A group that is destroyed between bodies has nothing to call off in other processes.
  if (from == where_.self() && !is_running_ && where_.spans_processes())
    return;
  is_cancelled_ = is_cancelled_ || from == where_.self();
  pass_up(from, order);
}

void supervisor::on(int /*from*/, status_reply reply) {
  port_.show_status(std::move(reply));
}

void supervisor::on(int from, link_news news) {
  overlay_.receive(from, std::move(news), port_.now());
}

// From then on it is a job of its own, whose every communicator is broken.
void supervisor::on(int /*from*/, const give_up& order) {
  for (int rank : where_.ranks_of(where_.self()))
    port_.send_to_rank(rank, abort_calls{order.outcome});
  is_excluded_ = where_.spans_processes();
  lead().exclude(order.outcome);
  overlay_.give_up(order.reason);
  lead().receive(survey_request{});
}

void supervisor::on_loss(const process_lost& notice) {
  if (notice.process != where_.self()) {
    losses_.push_back(notice);
    if (lead_)
      lead_->lose(notice);
  } else if (!notice.has_given_up) {
    std::vector<int> own = where_.ranks_of(where_.self());
    is_excluded_ = true;
    lead().exclude(std::make_shared<verdict>(
        verdict{.kind = fault::lost,
                .suspects = own,
                .disputes = {{.parties = {{own, stance::lost, {}, notice.reason}},
                              .notes = {"the job has gone on without this process"}}}}));
  }
}

// The leader knows nothing of this process in a new term, even if it has led before.
void supervisor::on_term() {
  led_body_ = 0;
  if (lead_)
    lead_->start_over();
  if (!is_running_ || overlay_.leader() == term::nobody)
    return;
  if (is_cancelled_)
    pass_up(where_.self(), cancel_job{});
  pass_up(where_.self(), survey_request{.needs_thaw = !frozen_.empty()});
  for (const auto& [rank, news] : ended_)
    pass_up(where_.self(), news);
}

void supervisor::on_conclusion(int from, const body_concluded& reached) {
  if (!agreement_.hear(from, reached))
    return;
  if (!reached.leaves_stragglers) {
    if (led_body_ == reached.body)
      lead().stand_down();
    for (int rank : std::exchange(frozen_, {}))
      port_.send_to_rank(rank, apply_ruling{rank});
  }
  port_.on_conclusion({reached.body, agreement_.conclusion().outcome, reached.leaves_stragglers},
                      overlay_.leader(), is_excluded_);
  overlay_.conclude(reached);
}

void supervisor::end_if_done() {
  if (is_running_ && std::ssize(ended_) == where_.own().ranks &&
      agreement_.may_end(body_, overlay_.good_neighbours())) {
    is_running_ = false;
    port_.end_body(agreement_.conclusion().outcome);
  }
}

} // namespace actors::detail
