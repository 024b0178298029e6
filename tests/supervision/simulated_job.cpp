#include "supervision/simulated_job.hpp"

#include "transport/mailbox/mailbox_transport.hpp"

namespace actors::detail {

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

  void send_to_process(int to, peer_message message) override {
    whole_.post(self_, supervisor_of(to), [this, to, message = std::move(message)] {
      whole_.processes_[to]->logic->receive(self_, widen<supervisor_message>(message));
    });
  }

  seconds now() override { return whole_.now_; }
  void hurry() override {}
  void keep_ticking(bool is_wanted) override { wants_ticks_ = is_wanted; }
  void warn(const std::string& text) override { told.warnings.push_back(text); }
  void show_status(std::string text) override { told.status = std::move(text); }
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
  result told;
};

simulated_job::simulated_job(const std::vector<int>& ranks_by_process, body& work,
                             std::uint32_t seed, supervision_settings settings,
                             std::string_view request)
    : settings_(settings), order_{1, &work, request}, random_(seed) {
  std::vector<placement::process> all;
  all.reserve(ranks_by_process.size());
  for (int ranks : ranks_by_process)
    all.push_back({.ranks = ranks});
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

void simulated_job::post(int from_process, int to, std::function<void()> delivery) {
  int to_process = process_of(to);
  if (from_process == to_process ||
      !(processes_[from_process]->is_cut_off || processes_[to_process]->is_cut_off))
    in_flight_[{from_process, to}].push_back(std::move(delivery));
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
    now_ += seconds{0.1};
    for (const std::unique_ptr<process>& each : processes_)
      each->look();
    return true;
  }
  if (random_() % steps_between_looks == 0)
    processes_[random_() % processes_.size()]->look();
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
  constexpr int most_steps = 200'000;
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

// The process itself is told that it is excluded, so that its coroutines end and are freed.
void simulated_job::kill_process(int number) {
  process_lost notice{number, "it was killed", true};
  for (int other = 0; other < std::ssize(processes_); ++other) {
    if (other == number || processes_[other]->is_cut_off)
      continue;
    auto& sent = in_flight_[{number, supervisor_of(other)}];
    sent.resize(random_() % (sent.size() + 1));
    sent.emplace_back([this, other, notice] { tell(other, notice); });
  }
  processes_[number]->is_cut_off = true;
  tell(number, notice);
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
