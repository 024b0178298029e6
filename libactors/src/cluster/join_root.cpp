#include "cluster/join_root.hpp"

#include "protocol/text.hpp"

namespace actors::detail {

namespace {

/// How long it waits for one more caller, so that it is told too, once the job cannot start.
constexpr seconds linger_time{2};

/// What those that have come get, beyond a second time-out, to finish joining.
constexpr seconds extra_time{5};

} // namespace

join_root::join_root(join_port& port, const join_settings& job, const introduction& own,
                     std::string job_name, std::int64_t started_at)
    : join_node(port, job, 0), roll_(own), run_(own.run), processes_(own.processes),
      job_name_(std::move(job_name)), started_at_(started_at), own_trouble_(roll_.trouble()) {
  if (own_trouble_)
    doom();
}

bool join_root::take_first(connection_event& event) {
  if (const auto* said = message_in<introduction>(event); said != nullptr && !everyone()) {
    if (said->run != run_ || said->process < 0)
      port_.send(event.from, turn_away(*said, run_, placement{job_.ranks}));
    else
      admit(event.from, *said);
    return true;
  }
  if (message_in<attached>(event) != nullptr && referred_.erase(event.from) != 0) {
    children_.erase(event.from);
    forget(event.from);
    return true;
  }
  return false;
}

// A process of another version understands nothing but a denial.
void join_root::admit(connection_id caller, const introduction& said) {
  const profile& facts = roll_.add(said);
  has_new_callers_ = true;
  has_all_ = roll_.is_full();
  if (give_up_at_)
    give_up_at_ = port_.waited() + linger_time;
  if (own_trouble_) {
    port_.send(caller, *own_trouble_);
    return;
  }
  children_[caller] = {said.process};
  if (said.version != protocol_version)
    return;
  std::size_t turn = placed_ / most_children;
  placed_ += turn < parents_.size() ? 1 : 0;
  if (turn > 0 && turn < parents_.size()) {
    parent_of_[said.process] = parents_[turn].process;
    referred_.insert(caller);
    port_.send(caller, parents_[turn]);
  } else {
    port_.send(caller, attached{});
  }
  if (facts.problem.empty())
    parents_.push_back({said.process, facts.address, facts.port});
}

void join_root::on_attached(connection_id id, int process) {
  referred_.erase(id);
  parent_of_.erase(process);
  orphans_.erase(process);
}

// That a process has ended says more than that another could not reach it.
void join_root::report(const join_trouble& trouble) {
  if (trouble.kind == fault::lost) {
    parent_of_.erase(trouble.process);
    orphans_.erase(trouble.process);
    for (auto [process, parent] : parent_of_)
      if (parent == trouble.process)
        orphans_.insert(process);
  }
  bool is_loss = trouble.predicate.empty();
  if (trouble.process < processes_ && (!trouble_ || (is_loss && !is_trouble_a_loss_))) {
    trouble_ = trouble;
    is_trouble_a_loss_ = is_loss;
    if (is_loss)
      trouble_->predicate = port_.loss_text(trouble.process);
  }
  doom();
}

void join_root::doom() {
  if (!give_up_at_)
    give_up_at_ = port_.waited() + linger_time;
}

void join_root::on_prepared(std::vector<prepared_process> processes) {
  for (prepared_process& each : processes) {
    prepared_process& known = prepared_[each.process];
    if (!known.is_connected) {
      connected_ += each.is_connected ? 1 : 0;
      known = std::move(each);
    }
  }
}

void join_root::on_idle() {
  if (!has_all_)
    look_for_missing();
  if (!has_all_ && std::exchange(has_new_callers_, false) && roll_.trouble())
    doom();
}

std::string join_root::expectation() const {
  return job_.launch ? job_.launch->expectation : "";
}

void join_root::look_for_missing() {
  std::vector<int> missing = roll_.missing();
  auto has_ended = [&](int process) { return port_.has_ended(process); };
  if (auto gone = std::ranges::find_if(missing, has_ended); gone != missing.end()) {
    report({fault::lost, *gone});
    has_all_ = std::ranges::all_of(missing, has_ended);
  }
  if (!missing.empty() && !has_all_ && port_.waited() > job_.warn_after &&
      !std::exchange(has_warned_, true))
    job_.log(
        log_level::warning,
        roll_.blame(fault::timeout, missing, "did not join the job yet" + expectation()).report);
}

void join_root::proceed() {
  seconds now = port_.waited();
  if (has_all_ && std::exchange(has_new_callers_, false) && roll_.trouble())
    doom();
  bool is_late = now > (has_all_ ? 2 * job_.timeout + extra_time : job_.timeout);
  if (is_late || (give_up_at_ && (now > *give_up_at_ || (has_all_ && orphans_.empty())))) {
    if (std::optional<denial> found = own_trouble_ ? own_trouble_ : roll_.trouble())
      refuse(*found);
    else if (trouble_)
      refuse(roll_.blame(trouble_->kind, {trouble_->process}, trouble_->predicate));
    else if (has_all_)
      refuse(
          roll_.blame(fault::timeout, slow_processes(), "did not finish joining the job in time"));
    else
      refuse(roll_.blame(fault::timeout, roll_.missing(),
                         "did not join the job within " + duration_text(job_.timeout) +
                             expectation()));
  } else if (give_up_at_ || !has_all_) {
    return;
  } else if (!everyone() && referred_.empty()) {
    publish({job_name_, roll_.profiles()});
  } else if (connected_ == processes_) {
    start_job();
  }
}

// One that is not heard of also keeps its neighbours from being connected.
std::vector<int> join_root::slow_processes() const {
  std::vector<int> unheard;
  std::vector<int> unconnected;
  std::ranges::transform(referred_, std::back_inserter(unheard),
                         [this](connection_id each) { return children_.at(each).process; });
  for (int process = 0; process < processes_ && everyone(); ++process) {
    auto known = prepared_.find(process);
    if (known == prepared_.end() && process != 0)
      unheard.push_back(process);
    else if (known == prepared_.end() || !known->second.is_connected)
      unconnected.push_back(process);
  }
  return unheard.empty() ? unconnected : unheard;
}

void join_root::start_job() {
  std::vector<std::string> addresses;
  std::string problem;
  for (auto& [process, each] : prepared_) {
    addresses.push_back(std::move(each.network_address));
    problem = problem.empty() ? each.network_problem : problem;
  }
  if (std::ranges::count(addresses, "") != 0)
    addresses.clear();
  if (!problem.empty())
    job_.log(log_level::warning,
             "payloads go between hosts without UCX, which is slow, because " + problem);
  begin({std::move(addresses), started_at_});
}

} // namespace actors::detail
