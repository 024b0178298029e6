#include "supervision/simulated_job.hpp"

#include "transport/mailbox/mailbox_transport.hpp"

namespace actors::detail {

constexpr seconds time_step{0.1};

class simulated_job::process final : public supervisor_port {
public:
  process(simulated_job& whole, const placement& where)
      : whole_(whole), self_(where.self()),
        context(std::make_shared<job_context>(where, std::make_shared<internal_failure>())) {
    context->devices = std::make_shared<machine>(device_settings{});
    context->tell_supervisor = [this](supervisor_message message) {
      whole_.tell(self_, std::move(message));
    };
    auto send_packet = [this](int to, mailbox_message message) {
      if (!context->failure->has_occurred())
        send(to, widen<rank_message>(std::move(message)));
    };
    for (int rank : where.ranks_of(self_)) {
      context->bells[rank].connect([this, rank](listener /*who*/) { send(rank, wakeup{}); });
      ranks_.try_emplace(rank, rank, context,
                         std::make_unique<mailbox_transport>(rank, send_packet));
    }
    start_supervisor();
  }

  void start_supervisor() {
    logic.emplace(whole_.settings_, context->where, *this, supervisors_++);
  }

  void send(int rank, rank_message message) {
    process& home = *whole_.processes_[whole_.process_of(rank)];
    whole_.post(self_, rank, [&home, rank, message = std::move(message)] {
      home.ranks_.at(rank).receive(message);
    });
  }

  void send_to_rank(int rank, rank_order order) override {
    send(rank, widen<rank_message>(std::move(order)));
  }

  void send_to_neighbour(int to, link_message message) override {
    whole_.post(self_, supervisor_of(to), [this, to, message = std::move(message)]() mutable {
      whole_.processes_[to]->logic->receive(self_, link_news{std::move(message)});
    });
  }

  seconds now() override { return whole_.now_; }
  void hurry() override {}
  void keep_ticking(bool is_wanted) override { wants_ticks_ = is_wanted; }
  void warn(const std::string& text) override { told.warnings.push_back(text); }
  void show_status(status_reply reply) override { told.status = std::move(reply.text); }
  std::optional<wait_accounts> take_waits() override { return std::nullopt; }
  void add_waits(const wait_accounts& /*accounts*/) override {}
  void save_report(const verdict& /*outcome*/) override {}
  void warn_of_stragglers(const std::string& text, const verdict& /*outcome*/) override {
    warn(text);
  }
  void write_off(int /*process*/) override {}
  void on_conclusion(const body_concluded& /*reached*/, int /*leader*/,
                     bool /*is_excluded*/) override {}
  void end_body(std::shared_ptr<const verdict> outcome) override {
    told.outcome = std::move(outcome);
  }

  /// As the watchdog does, so that a supervisor which forgets to ask for ticks gets none.
  void look() {
    bool has_stall = std::ranges::any_of(ranks_, [](const auto& each) {
      std::uint64_t counter = each.second.shared_engine()->progress_counter();
      return counter != engine::idle && counter != engine::ended;
    });
    if (has_stall || wants_ticks_)
      whole_.tell(self_, tick{.has_stall = has_stall});
  }

private:
  simulated_job& whole_;
  int self_;
  int supervisors_ = 0;
  bool wants_ticks_ = false;
  std::map<int, local_rank> ranks_;

public:
  std::shared_ptr<job_context> context;
  std::optional<supervisor> logic;
  bool is_cut_off = false;
  bool is_suspended = false;
  result told;
};

simulated_job::simulated_job(const std::vector<int>& ranks_by_process, body& work,
                             std::uint32_t seed, supervision_settings settings,
                             std::string_view request, const std::vector<int>& hosts)
    : settings_(settings), order_{1, &work, request}, random_(seed) {
  std::vector<placement::process> all;
  all.reserve(ranks_by_process.size());
  for (int ranks : ranks_by_process)
    all.push_back({.ranks = ranks, .host = hosts.empty() ? 0 : hosts[all.size()]});
  for (int number = 0; number < std::ssize(all); ++number)
    processes_.push_back(std::make_unique<process>(*this, placement{all, number}));
  for (int number = 0; number < std::ssize(all); ++number)
    tell(number, order_);
}

simulated_job::~simulated_job() = default;

const simulated_job::result& simulated_job::result_of(int number) const {
  return processes_.at(number)->told;
}

int simulated_job::process_of(int recipient) const {
  return recipient < 0 ? -1 - recipient : processes_.front()->context->where.process_of(recipient);
}

bool simulated_job::is_held(stream way) {
  return processes_[process_of(way.second)]->is_suspended || path_of(way).is_cut;
}

void simulated_job::sort_streams() {
  queues all = std::exchange(in_flight_, {});
  all.merge(held_);
  for (auto& [way, waiting] : all)
    if (!waiting.empty())
      (is_held(way) ? held_ : in_flight_)[way] = std::move(waiting);
}

void simulated_job::post(int from_process, int to, std::function<void()> delivery) {
  stream way{from_process, to};
  bool is_local = from_process == process_of(to);
  if (!is_local && processes_[from_process]->is_cut_off)
    return;
  if (path_of(way).is_reset)
    end_path(way);
  else if (is_local || !processes_[process_of(to)]->is_cut_off)
    (is_held(way) ? held_ : in_flight_)[way].push_back(std::move(delivery));
}

void simulated_job::end_path(stream way) {
  if (std::exchange(path_of(way).has_ended, true))
    return;
  int other = process_of(way.second);
  if (way.second < 0)
    tell(way.first, link_news{link_ended{other}});
  else
    tell(way.first, link_news{payload_trouble{other, payload_trouble::failed, "a path is reset"}});
}

void simulated_job::set_suspended(int number, bool is_suspended) {
  processes_[number]->is_suspended = is_suspended && !processes_[number]->is_cut_off;
  sort_streams();
}

void simulated_job::set_cut(int from, int to, traffic what, bool is_cut) {
  if (what != traffic::payloads)
    paths_[{from, to, false}].is_cut = is_cut;
  if (what != traffic::control)
    paths_[{from, to, true}].is_cut = is_cut;
  sort_streams();
}

void simulated_job::reset(int one, int other, traffic what) {
  for (auto [from, to] : {std::pair{one, other}, std::pair{other, one}}) {
    std::vector<int> recipients;
    if (what != traffic::control)
      recipients = processes_[to]->context->where.ranks_of(to);
    if (what != traffic::payloads)
      recipients.push_back(supervisor_of(to));
    for (int recipient : recipients) {
      stream way{from, recipient};
      path_of(way).is_reset = true;
      if (in_flight_.erase(way) + held_.erase(way) != 0 || from == one || random_() % 2 == 0)
        end_path(way);
    }
  }
}

void simulated_job::pass_time() {
  now_ += time_step;
  watch_payloads();
  for (int number = 0; number < std::ssize(processes_); ++number) {
    if (!processes_[number]->is_suspended) {
      processes_[number]->look();
      tell(number, link_news{check_links{}});
    }
  }
}

// As the payload links do.
void simulated_job::watch_payloads() {
  std::set<std::pair<int, int>> stalled;
  for (const auto& [way, waiting] : held_)
    if (way.second >= 0 && way.first != process_of(way.second))
      stalled.emplace(way.first, process_of(way.second));
  for (auto& [ends, each] : paths_) {
    auto [from, to, is_for_payloads] = ends;
    if (!is_for_payloads || each.has_ended || processes_[from]->is_suspended)
      continue;
    seconds before = each.stalled_for;
    each.stalled_for = stalled.contains({from, to}) ? before + time_step : seconds{0};
    auto report = [&, sender = from, receiver = to](payload_trouble::stage how) {
      tell(sender, link_news{payload_trouble{receiver, how, "payloads have stalled"}});
    };
    seconds limit = settings_.lost_after;
    each.has_ended = each.stalled_for >= limit;
    if (each.has_ended)
      report(payload_trouble::failed);
    else if ((before >= limit / 2) != (each.stalled_for >= limit / 2))
      report(before < limit / 2 ? payload_trouble::stalled : payload_trouble::over);
  }
}

void simulated_job::tell(int number, supervisor_message message) {
  post(number, supervisor_of(number), [this, number, message = std::move(message)] {
    processes_[number]->logic->receive(number, message);
  });
}

// Time passes only when all is quiet, but a look may come at any point.
bool simulated_job::step() {
  constexpr int steps_between_looks = 40;
  if (in_flight_.empty()) {
    if (std::ranges::all_of(processes_,
                            [](const auto& each) { return each->told.outcome.has_value(); }))
      return false;
    pass_time();
    return true;
  }
  if (random_() % steps_between_looks == 0)
    if (process& one = *processes_[random_() % processes_.size()]; !one.is_suspended)
      one.look();
  auto chosen =
      std::next(in_flight_.begin(), static_cast<std::ptrdiff_t>(random_() % in_flight_.size()));
  std::function<void()> delivery = std::move(chosen->second.front());
  chosen->second.pop_front();
  if (chosen->second.empty())
    in_flight_.erase(chosen);
  delivery();
  return true;
}

int simulated_job::run_to_end() {
  constexpr int most_steps = 400'000;
  for (int steps = 0; steps < most_steps; ++steps)
    if (!step())
      return steps;
  std::string state = "the job hangs";
  for (int number = 0; number < std::ssize(processes_); ++number) {
    tell(number, status_request{.process = number});
    for (int steps = 0; steps < 1000; ++steps)
      step();
    const result& told = result_of(number);
    state += "\nprocess " + std::to_string(number) +
             (told.outcome ? " has ended" : " says:\n" + told.status);
  }
  throw std::runtime_error{state};
}

// The process itself gives up, so that its coroutines end and are freed.
void simulated_job::kill_process(int number) {
  process& victim = *processes_[number];
  if (victim.is_cut_off)
    return;
  const placement& where = victim.context->where;
  for (int other = 0; other < std::ssize(processes_); ++other) {
    stream way{number, supervisor_of(other)};
    if (other == number || processes_[other]->is_cut_off || path_of(way).is_reset)
      continue;
    link_ended notice{number};
    if (where.at(other).host == where.own().host)
      notice.fate = "it was killed";
    auto& sent = (is_held(way) ? held_ : in_flight_)[way];
    sent.resize(random_() % (sent.size() + 1));
    sent.emplace_back([this, other, notice] { tell(other, link_news{notice}); });
  }
  victim.is_cut_off = true;
  set_suspended(number, false);
  tell(number,
       give_up{std::make_shared<verdict>(verdict{
           .kind = fault::lost, .suspects = where.ranks_of(number), .disputes = {dispute{}}})});
}

void simulated_job::kill_supervisor(int number) {
  process& hit = *processes_[number];
  std::erase_if(in_flight_,
                [&](const auto& each) { return each.first.second == supervisor_of(number); });
  internal_failure& failure = *hit.context->failure;
  failure.report(internal_failure::whole_process, "the supervisor",
                 std::make_exception_ptr(error{"it was killed"}));
  hit.start_supervisor();
  tell(number, give_up{failure.verdict_for(hit.context->where), failure.text()});
  if (!hit.told.outcome)
    tell(number, order_);
}

} // namespace actors::detail
