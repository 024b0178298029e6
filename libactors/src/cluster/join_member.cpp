#include "cluster/join_member.hpp"

#include "protocol/text.hpp"

#include <numeric>

namespace actors::detail {

namespace {

/// How long news waits for the rest of its subtree's. Process 0 needs it to name who is late.
constexpr seconds news_period{1};

/// How long process 0 gets to give the verdict on a lost parent. It gives none if the job has just
/// started.
constexpr seconds verdict_time{5};

/// This much longer than process 0, which knows more of who is late, the others wait.
constexpr seconds member_extra_time{10};

constexpr int signs_of_life_per_patience = 4;

} // namespace

void join_member::introduce(connection_id call, const introduction& own) {
  first_ = call;
  port_.send(first_, own);
}

bool join_member::take_first(connection_event& event) {
  if (event.from != first_ && event.from != parent_)
    return false;
  if (std::holds_alternative<disconnect>(event.what))
    lose(event.from);
  else
    take_from_above(event);
  return true;
}

void join_member::take_from_above(connection_event& event) {
  is_admitted_ = true;
  if (event.from == parent_)
    parent_heard_at_ = port_.waited();
  if (const auto* parent = message_in<referral>(event)) {
    go_to(*parent);
  } else if (message_in<attached>(event) != nullptr) {
    if (event.from == parent_ && first_ != 0 && !stays_with_first_) {
      port_.send(first_, attached{});
      hang_up(first_);
    }
  } else if (auto* all = message_in<directory>(event)) {
    news_sent_at_ = port_.waited();
    publish(std::move(*all));
  } else if (const auto* refused = message_in<denial>(event)) {
    refuse(*refused);
  } else if (auto* go = message_in<go_ahead>(event)) {
    begin(std::move(*go));
    hang_up(first_);
    hang_up(parent_);
  }
}

void join_member::go_to(const referral& parent) {
  parent_process_ = parent.process;
  parent_ = port_.call(parent.address, parent.port).id;
  parent_heard_at_ = port_.waited();
  if (parent_ != 0)
    port_.send(parent_, attach_request{self_});
  else
    turn_to_first();
}

// What was said to the parent may not have been passed on.
void join_member::turn_to_first() {
  if (std::exchange(stays_with_first_, true))
    return;
  if (first_ == 0)
    first_ = port_.call_first().id;
  if (first_ == 0)
    return;
  port_.send(first_, attach_request{self_});
  if (trouble_)
    port_.send(first_, *trouble_);
  news_sent_ = 0;
}

// A parent that is refused says so before it leaves.
void join_member::lose(connection_id above) {
  if (above == parent_) {
    parent_ = 0;
    parent_lost_at_ = port_.waited();
    turn_to_first();
  } else {
    first_ = 0;
  }
  if (first_ == 0 && parent_ == 0) {
    int lost = parent_lost_at_ && everyone() ? parent_process_ : 0;
    give_up(fault::lost, lost, port_.loss_text(lost));
  }
}

// Without the directory it can name only process 0, which it takes to be like this one.
void join_member::give_up(fault kind, int process, std::string_view predicate) {
  std::vector<int> ranks(job_.ranks);
  int first_rank = 0;
  if (const std::optional<directory>& all = everyone()) {
    for (int earlier = 0; earlier < process; ++earlier)
      first_rank += all->processes[earlier].ranks;
    ranks.resize(all->processes[process].ranks);
  }
  std::iota(ranks.begin(), ranks.end(), first_rank);
  refuse(blame_ranks(kind, std::move(ranks), predicate));
}

void join_member::hang_up(connection_id& above) {
  if (above == 0)
    return;
  port_.send(above, goodbye{});
  forget(std::exchange(above, 0));
}

void join_member::tell_above(const control_message& message) {
  for (connection_id above : {first_, parent_})
    if (above != 0)
      port_.send(above, message);
}

// Process 0 needs to hear of every loss, but of only one other trouble.
void join_member::report(const join_trouble& trouble) {
  if (!trouble_ || trouble.predicate.empty())
    tell_above(trouble_.emplace(trouble));
}

void join_member::on_prepared(std::vector<prepared_process> processes) {
  std::ranges::move(processes, std::back_inserter(news_));
}

bool join_member::is_complete() const {
  return own() && own()->is_connected &&
         std::ranges::all_of(children_, [](const auto& each) { return each.second.is_complete; });
}

void join_member::send_news() {
  if (news_sent_ == news_.size())
    return;
  auto unsent = news_.begin() + static_cast<std::ptrdiff_t>(news_sent_);
  tell_above(readiness{{unsent, news_.end()}, is_complete()});
  news_sent_ = news_.size();
  news_sent_at_ = port_.waited();
}

void join_member::proceed() {
  if (is_complete())
    send_news();
}

void join_member::on_idle() {
  seconds now = port_.waited();
  if (now > children_told_at_ + patience() / signs_of_life_per_patience) {
    children_told_at_ = now;
    tell_children(attached{});
  }
  if (parent_ != 0 && now > parent_heard_at_ + patience())
    turn_to_first();
  if (now > news_sent_at_ + news_period) {
    if (own() && !own()->is_connected && !std::exchange(has_told_of_itself_, true))
      news_.push_back(*own());
    send_news();
  }
  if (parent_lost_at_ && everyone() && now > *parent_lost_at_ + verdict_time)
    give_up(fault::lost, parent_process_, port_.loss_text(parent_process_));
  else if (now > 2 * job_.timeout + member_extra_time)
    give_up(fault::timeout, 0,
            everyone() ? "did not finish joining the job in time"
                       : "did not start the job within " + duration_text(now));
}

} // namespace actors::detail
