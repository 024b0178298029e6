#include "supervision/supervisor.hpp"

#include "cluster/rendezvous.hpp"
#include "protocol/dispute.hpp"
#include "protocol/report.hpp"
#include "protocol/text.hpp"

#include <fmt/format.h>

namespace actors::detail {

namespace {

/// A process's connections close a moment before its launcher learns how it has ended.
std::optional<std::string> await_fate(const launcher_state& launcher, int process) {
  constexpr int most_looks = 200;
  for (int look = 0; look < most_looks && !fate_of(launcher, process); ++look)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return fate_of(launcher, process);
}

/// Whether its own host says that nothing listens at `place`. A reset connection alone would not
/// prove a death: both ends may be alive, and would both carry on.
bool is_vacant(const endpoint& place) {
  constexpr int most_tries = 8;
  for (int tries = 0; tries < most_tries; ++tries) {
    dialled call = dial(place, seconds{0.3});
    if (call.is_refused || call.is_out_of_reach)
      return call.is_refused;
    std::this_thread::sleep_for(std::chrono::milliseconds{1 << tries});
  }
  return false;
}

} // namespace

supervisor_logic::supervisor_logic(const settings& job, cluster& peers,
                                   std::function<void(int, mail)> post, watchdog& ticker,
                                   wait_summary* summary)
    : settings_(job), peers_(peers), where_(peers.where), post_(std::move(post)), summary_(summary),
      supervisor_(
          job, where_,
          {.send = [this](int rank, order next) { send_order(rank, std::move(next)); },
           .conclude = [this](auto outcome) { conclude({supervised_, std::move(outcome)}); },
           .dismiss = [this](auto outcome) { conclude({supervised_, std::move(outcome), true}); },
           .reply = [this](int process,
                           std::string text) { send_status(process, std::move(text)); }},
          ticker),
      is_lost_(where_.process_count()), is_silent_(where_.process_count()),
      concluded_by_(where_.process_count()) {}

void supervisor_logic::expect(end_handler on_end) {
  on_end_ = std::move(on_end);
  farewells_.clear();
  if (++body_ > supervised_ && is_leader())
    supervisor_.expect(supervised_ = body_);
}

void supervisor_logic::handle(tidings item) {
  std::visit([this](auto& each) { take(std::move(each)); }, item);
  end_if_done();
}

void supervisor_logic::take(news item) {
  // A group that is destroyed between bodies has nothing to call off in other processes.
  if (std::holds_alternative<cancellation>(item) && !on_end_ && where_.spans_processes())
    return;
  remember(item);
  report(std::move(item));
}

void supervisor_logic::remember(const news& item) {
  is_cancelled_ = is_cancelled_ || std::holds_alternative<cancellation>(item);
  auto keep_cause = [this](int rank, const std::optional<failure>& why) {
    if (why && why->cause && where_.spans_processes()) {
      std::scoped_lock lock{causes_mutex_};
      causes_[rank] = why->cause;
    }
  };
  if (const auto* reply = std::get_if<answer>(&item))
    keep_cause(reply->rank, reply->where.failed);
  if (const auto* last = std::get_if<body_ended>(&item))
    keep_cause(last->rank, farewells_.emplace_back(*last).thrown);
}

void supervisor_logic::add_cause(verdict& arrived) {
  std::scoped_lock lock{causes_mutex_};
  for (int rank : arrived.suspects)
    if (arrived.kind == fault::failed && !arrived.cause && causes_.contains(rank))
      arrived.cause = causes_[rank];
}

void supervisor_logic::report(news item) {
  if (is_leader())
    supervise(body_, std::move(item));
  else
    peers_.control->send(peers_.connections[leader_], rank_news{body_, std::move(item)});
}

void supervisor_logic::supervise(std::uint64_t body, news item) {
  bool is_over = body <= concluded_by_[where_.self()];
  if (body > supervised_ && !is_over)
    supervisor_.expect(supervised_ = body);
  if (!std::holds_alternative<body_ended>(item) || (body == supervised_ && !is_over))
    supervisor_.handle(std::move(item));
}

void supervisor_logic::send_order(int rank, order next) {
  if (where_.is_own(rank))
    hear_order({rank, std::move(next)});
  else
    peers_.control->send(peers_.connections[where_.process_of(rank)],
                         rank_mail{rank, std::move(next)});
}

void supervisor_logic::hear_order(rank_mail item) {
  const auto* next = std::get_if<order>(&item.item);
  if (next != nullptr && next->decision.shrunk)
    write_off(*next->decision.shrunk);
  post_(item.rank, std::move(item.item));
}

// `actors run` is not to hold it against the job how the processes end that it no longer needs.
void supervisor_logic::write_off(const shrink_result& outcome) {
  launcher_state* launcher = settings_.launcher();
  if (launcher == nullptr || outcome.recovered.empty())
    return;
  unneeded_.insert(outcome.written_off.begin(), outcome.written_off.end());
  unneeded_.insert(outcome.left_behind.begin(), outcome.left_behind.end());
  for (int process = 0; process < where_.process_count(); ++process)
    if (std::ranges::includes(unneeded_, where_.ranks_of(process)))
      launcher->seats.at(process).is_written_off = true;
}

void supervisor_logic::send_to_all(const control_message& message) {
  for (int process = 0; process < where_.process_count(); ++process)
    if (process != where_.self() && !is_lost_[process])
      peers_.control->send(peers_.connections[process], message);
}

void supervisor_logic::take(status_request item) {
  status_requests_.push_back(std::move(item));
  report(inquiry{where_.self()});
}

void supervisor_logic::send_status(int process, std::string text) {
  if (process != where_.self())
    peers_.control->send(peers_.connections.at(process), status_reply{std::move(text)});
  else
    for (const status_request& each : std::exchange(status_requests_, {}))
      each.reply->set_value(text);
}

void supervisor_logic::take(const network_trouble& item) {
  network_troubles_.emplace(item.process, item.why);
  peers_.control->distrust(peers_.connections[item.process]);
}

void supervisor_logic::take(peer_event item) {
  auto* message = std::get_if<control_message>(&item.event.what);
  if (const auto* late = std::get_if<introduction>(message))
    peers_.control->send(item.event.from, turn_away(*late, peers_.run, where_));
  if (item.process < 0 || is_lost_[item.process])
    return;
  if (message != nullptr)
    hear(item.process, std::move(*message));
  else if (const auto* ended = std::get_if<disconnect>(&item.event.what))
    on_disconnect(item.process, ended->why);
  else
    on_silence(item.process, std::get<silence>(item.event.what).length);
}

void supervisor_logic::hear(int from, control_message message) {
  if (auto* for_rank = std::get_if<rank_mail>(&message)) {
    hear_order(std::move(*for_rank));
  } else if (auto* told = std::get_if<rank_news>(&message)) {
    supervise(told->body, std::move(told->item));
  } else if (const auto* notice = std::get_if<loss>(&message)) {
    notice->process == where_.self() ? be_excluded(notice->reason) : lose(*notice);
  } else if (const auto* reached = std::get_if<conclusion>(&message)) {
    concluded_by_[from] = reached->leaves_stragglers ? concluded_by_[from] : reached->body;
    conclude(*reached);
  } else if (const auto* waits = std::get_if<wait_report>(&message); waits && summary_) {
    summary_->add(waits->accounts);
  } else if (auto* reply = std::get_if<status_reply>(&message)) {
    send_status(where_.self(), std::move(reply->text));
  }
}

void supervisor_logic::on_disconnect(int process, disconnect::cause why) {
  const launcher_state* launcher = settings_.launcher();
  auto trouble = network_troubles_.find(process);
  if (why == disconnect::left)
    lose({process, "its process has left the job", true});
  else if (why == disconnect::died ||
           (why == disconnect::closed && is_vacant(peers_.endpoints[process])))
    lose({process,
          (launcher != nullptr ? await_fate(*launcher, process) : std::nullopt)
              .value_or("its process has died"),
          true});
  else if (why != disconnect::silent)
    lose({process, fmt::format("its connection to process {} has broken", where_.self())});
  else if (trouble != network_troubles_.end())
    lose({process, trouble->second});
  else
    lose({process, "its process has not answered for " + duration_text(settings_.lost_after)});
}

// The warning is left to the lowest process that can be heard.
void supervisor_logic::on_silence(int process, seconds length) {
  is_silent_[process] = length > seconds{0};
  for (int lower = 0; lower < where_.self(); ++lower)
    if (!is_lost_[lower] && !is_silent_[lower])
      return;
  if (is_silent_[process])
    settings_.log(log_level::warning,
                  fmt::format("the process of {} has not answered for {}, and is lost after {}",
                              rank_list(where_.ranks_of(process)), duration_text(length),
                              duration_text(settings_.lost_after)));
}

// The lost process is told too, in case it comes back. The notice goes before anything that follows
// from it, so a new leader knows that it is one by the time that it is sent news.
void supervisor_logic::lose(const loss& notice) {
  if (is_lost_.at(notice.process))
    return;
  send_to_all(notice);
  is_lost_[notice.process] = true;
  supervisor_.lose(where_.ranks_of(notice.process), notice.reason, notice.is_proven);
  follow_new_leader();
}

void supervisor_logic::be_excluded(const std::string& reason) {
  is_excluded_ = true;
  std::vector<int> own = where_.ranks_of(where_.self());
  supervisor_.exclude(std::make_shared<verdict>(
      verdict{.kind = fault::lost,
              .suspects = own,
              .disputes = {{.parties = {{own, stance::lost, {}, reason}},
                            .notes = {"the job has gone on without this process"}}}}));
  for (int process = 0; process < where_.process_count(); ++process) {
    if (process != where_.self() && !is_lost_[process]) {
      is_lost_[process] = true;
      supervisor_.lose(where_.ranks_of(process), reason, false);
    }
  }
  follow_new_leader();
}

void supervisor_logic::follow_new_leader() {
  int lowest = ranks_where(is_lost_, false).front();
  if (std::exchange(leader_, lowest) == lowest || !on_end_)
    return;
  report(is_cancelled_ ? news{cancellation{}} : news{survey_request{}});
  for (const body_ended& each : std::vector{farewells_})
    report(each);
}

// Each process repeats the conclusion to all, and ends only when it has had it from all. So none
// takes another's leaving for a loss, and a leader that dies half-way through leaves one outcome.
void supervisor_logic::conclude(const conclusion& reached) {
  std::uint64_t& own = concluded_by_[where_.self()];
  bool is_dismissed = conclusion_.body >= reached.body;
  if (reached.body <= own || (reached.leaves_stragglers && is_dismissed))
    return;
  if (!is_dismissed)
    conclusion_ = reached;
  if (!reached.leaves_stragglers) {
    own = reached.body;
    if (supervised_ == own)
      supervisor_.stand_down();
  }
  has_gathered_summaries_ = is_leader();
  if (summary_ != nullptr && !is_leader())
    peers_.control->send(peers_.connections[leader_], wait_report{summary_->take()});
  send_to_all(reached);
  // What an excluded process concludes is not the job's outcome.
  launcher_state* launcher = settings_.launcher();
  if (launcher != nullptr && !is_excluded_) {
    post_outcome(*launcher, conclusion_.outcome ? std::optional{report_text(*conclusion_.outcome)}
                                                : std::nullopt);
    launcher->has_stragglers = reached.leaves_stragglers;
  }
}

void supervisor_logic::end_if_done() {
  if (!on_end_ || conclusion_.body < body_ || std::ssize(farewells_) < where_.own().ranks)
    return;
  for (int process = 0; process < where_.process_count(); ++process)
    if (!conclusion_.leaves_stragglers && !is_lost_[process] && concluded_by_[process] < body_)
      return;
  std::exchange(on_end_, nullptr)(conclusion_.outcome);
}

} // namespace actors::detail
