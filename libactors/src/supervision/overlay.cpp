#include "supervision/overlay.hpp"

#include "protocol/text.hpp"

#include <fmt/format.h>

#include <ranges>

namespace actors::detail {

overlay::overlay(const supervision_settings& job, const placement& where, ring layout,
                 handlers tell)
    : settings_(job), where_(where), ring_(std::move(layout)), tell_(std::move(tell)),
      links_(job, ring_.neighbours_of(where.self()), tell_.send), is_lost_(where.process_count()) {}

void overlay::receive(int from, link_news news, seconds now) {
  if (!has_begun_)
    wake();
  if (std::holds_alternative<check_links>(news))
    links_.advance(now);
  std::visit([&](auto& each) { on(from, std::move(each)); }, news);
  mend();
  if (arbiter_ && !is_dormant_ && std::exchange(has_findings_, false)) {
    if (std::optional<exclusion> decided = arbiter_->decide())
      exclude(where_.self(), std::move(*decided));
    mend();
  }
}

void overlay::wake() {
  bool was_dormant = std::exchange(is_dormant_, false);
  if (!std::exchange(has_begun_, true) && leads())
    enter({term_});
  if (was_dormant)
    mend();
}

// ---- Links ----

// A process that has been suspended finds its links closed, and must still learn that it is lost.
void overlay::on(int from, link_message message) {
  const link_watch::link* way = links_.find(from);
  if (way != nullptr && !is_lost_[from] &&
      (!way->is_closed() || std::holds_alternative<exclusion>(message)))
    std::visit([&](auto& each) { hear(from, std::move(each)); }, message);
}

// In a real job the `peer_router` answers first.
void overlay::hear(int from, ping message) const {
  tell_.send(from, pong{std::move(message.padding)});
}

void overlay::hear(int from, const pong& /*message*/) {
  links_.on_pong(from);
}

void overlay::hear(int from, parting /*message*/) {
  links_.close(from, link_state::parted);
}

// A death counts only at the end of an open link. Otherwise the process may first have gone on
// without this one, and a side that has lost would gain a majority by outliving the other.
void overlay::on(int /*from*/, const link_ended& news) {
  const link_watch::link* way = links_.find(news.process);
  if (way == nullptr || way->is_closed())
    return;
  links_.close(news.process, link_state::broken);
  if (news.fate)
    deaths_.push_back({news.process, *news.fate, true});
}

void overlay::on(int /*from*/, const payload_trouble& news) {
  if (news.how == payload_trouble::over)
    troubles_.erase(news.process);
  else
    troubles_.insert_or_assign(news.process, news);
  unreported_.push_back(news);
}

void overlay::on(int /*from*/, check_links /*news*/) {
  has_findings_ = true;
  if (is_dormant_)
    return;
  if (arbiter_)
    look_for_missing();
  // The claim that it waits for may be that of a silent process.
  if (!leads() && !parent_ && links_.now() - term_began_ > links_.patience() / 4)
    for (const link_watch::link& each : links_.links())
      links_.rely_on(each.process);
}

std::vector<int> overlay::good_neighbours() const {
  std::vector<int> processes;
  for (const link_watch::link& each : links_.links())
    if (each.state == link_state::good)
      processes.push_back(each.process);
  return processes;
}

void overlay::conclude(const body_concluded& reached) {
  for (const link_watch::link& each : links_.links()) {
    links_.send(each.process, reached);
    links_.rely_on(each.process);
  }
  is_dormant_ = true;
  last_body_over_ = reached.leaves_stragglers ? last_body_over_ : reached.body;
}

// What is left over from a body that has ended is not worth a new tree.
void overlay::wake_for(const peer_message& message) {
  auto is_left_over = [this]<class Message>(const Message& each) {
    if constexpr (requires { each.body; })
      return each.body <= last_body_over_;
    else
      return std::is_same_v<Message, position_reply> || std::is_same_v<Message, ruling_applied>;
  };
  is_dormant_ = is_dormant_ && std::visit(is_left_over, message);
}

// ---- The tree ----

void overlay::hear(int from, const claim& message) {
  claims_.insert_or_assign(from, message.of);
  is_dormant_ = is_dormant_ && !is_better(message.of, term_);
}

bool overlay::is_better(term one, term other) const {
  auto place = [&](term each) {
    return each.leader == term::nobody ? where_.process_count() : ring_.place_of(each.leader);
  };
  return one.epoch != other.epoch ? one.epoch > other.epoch : place(one) < place(other);
}

void overlay::mend() {
  if (is_dormant_)
    return;
  exclude(where_.self(), {std::exchange(deaths_, {})});
  for (seat best = best_seat(); best.in != term_ || best.parent != parent_; best = best_seat())
    enter(best);
  for (const link_watch::link& each : links_.links()) {
    if (is_lost_[each.process])
      continue;
    if (std::exchange(reported_[each.process], each.state) != each.state)
      pass_up(where_.self(), link_report{each.process, each.state});
    if (each.is_closed() && settings_.has_payloads_on_links && !troubles_.contains(each.process))
      on(where_.self(),
         payload_trouble{each.process, payload_trouble::failed,
                         fmt::format("the connection between processes {} and {} has failed",
                                     where_.self(), each.process)});
  }
  for (payload_trouble& each : std::exchange(unreported_, {}))
    pass_up(where_.self(), std::move(each));
}

bool overlay::is_tree_broken() const {
  auto is_bad = [this](int process) { return !links_.is_good(process); };
  if (leader() == term::nobody)
    return false;
  // In the first term, the claim may never come.
  bool is_cut_off = parent_
                        ? is_bad(*parent_)
                        : std::ranges::any_of(links_.links(), is_bad, &link_watch::link::process);
  return std::ranges::any_of(children_, is_bad) || is_lost_[leader()] || (!leads() && is_cut_off);
}

overlay::seat overlay::best_seat() const {
  int self = where_.self();
  seat best = is_tree_broken() ? seat{{term_.epoch + 1, term::nobody}} : seat{term_, parent_};
  bool is_earliest = true;
  for (const link_watch::link& each : links_.links()) {
    if (each.state != link_state::good)
      continue;
    is_earliest = is_earliest && ring_.place_of(self) < ring_.place_of(each.process);
    auto offer = claims_.find(each.process);
    if (offer != claims_.end() &&
        (is_better(offer->second, best.in) || (offer->second == best.in && !best.parent)))
      best = {offer->second, each.process};
  }
  if (term own{best.in.epoch, self}; is_earliest && is_better(own, best.in))
    best.in = own;
  if (best.in.leader == self || best.in.leader == term::nobody)
    best.parent.reset();
  return best;
}

void overlay::enter(seat next) {
  if (next.in.epoch > term_.epoch)
    links_.note_rebuilding();
  bool is_new = std::exchange(term_, next.in) != next.in;
  parent_ = next.parent;
  term_began_ = links_.now();
  routes_.clear();
  children_.clear();
  silent_.clear();
  reported_.clear();
  asked_ = {};
  unreported_.clear();
  arbiter_.reset();
  std::vector<content> waiting = std::exchange(unsent_up_, {});
  unsent_down_.clear();
  for (const link_watch::link& each : links_.links())
    if (auto known = claims_.find(each.process);
        known == claims_.end() || is_better(term_, known->second))
      links_.send(each.process, claim{term_});
  if (leads())
    arbiter_ = std::make_unique<loss_arbiter>(settings_, where_, ring_, is_lost_, links_, term_);

  attachment own;
  for (const link_watch::link& each : links_.links())
    if (each.state != link_state::good && !is_lost_[each.process])
      own.links.push_back({each.process, reported_[each.process] = each.state});
  for (const auto& [process, each] : troubles_)
    own.troubles.push_back(each);
  pass_up(where_.self(), std::move(own));
  if (is_new)
    tell_.on_term();
  else
    for (content& each : waiting)
      pass_up(where_.self(), std::move(each));
}

void overlay::send_up(peer_message message) {
  wake_for(message);
  pass_up(where_.self(), std::move(message));
}

void overlay::send_down(int process, peer_message message) {
  wake_for(message);
  pass_down(process, std::move(message));
}

void overlay::hear(int from, relayed message) {
  if (message.in != term_ || is_lost_.at(message.process))
    return;
  if (const auto* carried = std::get_if<peer_message>(&message.content))
    wake_for(*carried);
  if (from == parent_) {
    asked_ = {};
    pass_down(message.process, std::move(message.content));
    return;
  }
  if (std::holds_alternative<attachment>(message.content)) {
    routes_[message.process] = from;
    children_.insert(from);
  }
  pass_up(message.process, std::move(message.content));
}

// A survey that one process has asked for serves all, until its questions have come down. So the
// leader hears only from its children, and not from every rank that stalls.
bool overlay::is_asked_already(const peer_message& message) {
  const auto* request = std::get_if<survey_request>(&message);
  const auto* stall = std::get_if<tick>(&message);
  if (stall == nullptr && (request == nullptr || request->needs_thaw))
    return false;
  std::pair urgency{request != nullptr ? request->body : stall->body, request != nullptr};
  if (urgency <= asked_ && links_.now() - asked_at_ < links_.patience())
    return true;
  asked_ = urgency;
  asked_at_ = links_.now();
  return false;
}

void overlay::pass_up(int origin, content what) {
  const auto* message = std::get_if<peer_message>(&what);
  if (leads())
    take(origin, std::move(what));
  else if (!parent_ && leader() != term::nobody)
    unsent_up_.push_back(std::move(what));
  else if (std::optional<int> parent = parent_;
           parent && (message == nullptr || !is_asked_already(*message)))
    relay(*parent, origin, std::move(what));
}

void overlay::relay(int neighbour, int process, content what) {
  links_.send(neighbour, relayed{term_, process, std::move(what)});
  links_.rely_on(neighbour);
}

void overlay::pass_down(int target, content what) {
  auto route = routes_.find(target);
  if (route != routes_.end())
    relay(route->second, target, std::move(what));
  else if (target != where_.self() && leads() && !silent_.contains(target))
    unsent_down_[target].push_back(std::move(what));
  else if (target == where_.self() && std::holds_alternative<test_links>(what))
    links_.test_all();
  else if (auto* order = std::get_if<peer_message>(&what); order && target == where_.self())
    tell_.on_message(leader(), std::move(*order));
}

// ---- The leader ----

void overlay::take(int from, content what) {
  if (auto* message = std::get_if<peer_message>(&what)) {
    tell_.on_message(from, std::move(*message));
  } else if (const auto* link = std::get_if<link_report>(&what)) {
    arbiter_->report(from, *link);
    has_findings_ = has_findings_ || link->state == link_state::broken;
  } else if (const auto* trouble = std::get_if<payload_trouble>(&what)) {
    take_trouble(from, *trouble);
  } else if (const auto* arrival = std::get_if<attachment>(&what)) {
    has_findings_ = arbiter_->attach(from) || has_findings_;
    warned_of_.erase(from);
    for (const link_report& each : arrival->links)
      arbiter_->report(from, each);
    for (const payload_trouble& each : arrival->troubles)
      take_trouble(from, each);
    if (auto waiting = unsent_down_.extract(from))
      for (content& each : waiting.mapped())
        pass_down(from, std::move(each));
    if (silent_.erase(from) != 0)
      tell_.on_silence(from, false);
  }
}

// A wrong MTU lets pings through, and payloads not. Large pings show whose links it affects.
void overlay::take_trouble(int from, const payload_trouble& news) {
  arbiter_->report(from, news);
  if (is_lost_.at(news.process))
    return;
  tell_.on_trouble(from, news);
  if (news.how != payload_trouble::over)
    for (int end : {from, news.process})
      pass_down(end, test_links{});
}

void overlay::look_for_missing() {
  bool is_overdue = links_.now() - term_began_ > links_.patience();
  std::vector<int> unheard;
  int count = 0;
  std::vector<int> newly_silent;
  for (int process : arbiter_->missing()) {
    if (arbiter_->is_long_silent(process) && warned_of_.insert(process).second) {
      std::ranges::copy(where_.ranks_of(process), std::back_inserter(unheard));
      ++count;
    }
    if (is_overdue && silent_.insert(process).second) {
      unsent_down_.erase(process);
      newly_silent.push_back(process);
    }
  }
  if (bool is_one = count == 1; count > 0)
    tell_.warn(fmt::format("the {} of {} {} not answered for {}, and {} lost after {}",
                           is_one ? "process" : "processes", rank_list(unheard),
                           is_one ? "has" : "have", duration_text(links_.warn_after()),
                           is_one ? "is" : "are", duration_text(settings_.lost_after)));
  for (int process : newly_silent)
    tell_.on_silence(process, true);
}

// ---- Losses ----

void overlay::hear(int from, const exclusion& message) {
  bool is_news = std::ranges::any_of(
      message.losses, [&](const process_lost& each) { return !is_lost_.at(each.process); });
  bool names_self = std::ranges::count(message.losses, where_.self(), &process_lost::process) != 0;
  if (is_news && message.by_minority && (names_self || message.by_minority != term_))
    links_.close(from, link_state::parted);
  else if (is_news)
    exclude(from, message);
}

void overlay::give_up(const std::string& reason) {
  wake();
  exclude(where_.self(), {{{where_.self(), reason, true, true}}});
  mend();
}

// The lost are told too, over links that are closed, in case they come back.
void overlay::exclude(int from, exclusion decided) {
  int self = where_.self();
  std::erase_if(decided.losses, [&](const process_lost& each) { return is_lost_[each.process]; });
  if (decided.losses.empty())
    return;
  is_dormant_ = false;
  for (const link_watch::link& each : links_.links())
    if (each.process != from && !is_lost_[each.process])
      tell_.send(each.process, decided);

  if (auto own = std::ranges::find(decided.losses, self, &process_lost::process);
      own != decided.losses.end()) {
    decided.losses = {process_lost{*own}};
    for (int process = 0; process < where_.process_count(); ++process)
      if (process != self && !is_lost_[process])
        decided.losses.push_back({process, decided.losses.front().reason});
  }
  for (const process_lost& each : decided.losses) {
    is_lost_[each.process] = each.process != self;
    links_.close(each.process, link_state::parted);
  }
  // The tree can do without a branch that is lost whole.
  std::erase_if(routes_, [&](const auto& each) { return is_lost_[each.first]; });
  std::erase_if(children_, [&](int child) {
    return is_lost_[child] && std::ranges::count(routes_ | std::views::values, child) == 0;
  });
  for (const process_lost& each : decided.losses)
    tell_.on_loss(each);
}

} // namespace actors::detail
