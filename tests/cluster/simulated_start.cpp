#include "cluster/simulated_start.hpp"

#include "cluster/codec.hpp"
#include "cluster/join_member.hpp"
#include "cluster/join_root.hpp"

namespace support {

using namespace actors::detail;

/// It does for its node what `rendezvous` and `assemble` do.
class simulated_start::peer final : public join_port {
public:
  enum class state : std::uint8_t { absent, running, stopped, gone };

  peer(simulated_start& job, int index, int processes, int ranks)
      : said{.process = index,
             .processes = processes,
             .profile = codec::encode_profile({.ranks = ranks, .address = std::to_string(index)})},
        job_(job), index_(index) {}

  void arrive() {
    now = state::running;
    if (index_ == 0) {
      node = std::make_unique<join_root>(*this, job_.settings, said, "job", 1);
      return;
    }
    auto member = std::make_unique<join_member>(*this, job_.settings, said.process);
    member->introduce(call_first().id, said);
    node = std::move(member);
  }

  bool is_busy() const { return now == state::running && !node->has_started(); }

  void take_one(std::mt19937& random) {
    if (now != state::running)
      return;
    connection_id from = inbox_[random() % inbox_.size()].from;
    auto oldest = std::ranges::find(inbox_, from, &connection_event::from);
    connection_event event = std::move(*oldest);
    inbox_.erase(oldest);
    if (!ends_.contains(from))
      return;
    bool is_goodbye = message_in<goodbye>(event) != nullptr;
    counts.messages += std::holds_alternative<control_message>(event.what) ? 1 : 0;
    if (is_goodbye || std::holds_alternative<disconnect>(event.what)) {
      close(from);
      event.what = disconnect{is_goodbye ? disconnect::left : disconnect::closed};
    }
    if (is_busy()) {
      node->take(event);
      go_on();
    }
  }

  void go_on() {
    if (node->refusal()) {
      leave();
    } else if (node->everyone() && !std::exchange(has_called_, true) &&
               node->connect(job_.ring_.neighbours_of(index_),
                             job_.node(0).everyone()->processes)) {
      if (problem.empty())
        node->set_prepared({index_});
      else
        node->report({actors::fault::failed, index_, problem});
    }
  }

  void leave() {
    now = state::gone;
    while (!ends_.empty())
      close(ends_.begin()->first);
  }

  call_result call(const std::string& address, std::uint16_t /*port*/) override {
    peer& other = job_.at(std::stoi(address));
    if (other.now == state::gone || other.is_hidden)
      return {.problem = "at " + address + ": refused"};
    connection_id own = ++last_id_;
    connection_id theirs = -++other.last_id_;
    open(own, {&other, theirs});
    other.open(theirs, {this, own});
    return {own};
  }

  call_result call_first() override { return call("0", 0); }

  void send(connection_id to, const control_message& message) override {
    if (!ends_.contains(to))
      return;
    ++counts.messages;
    bool is_left_out = !job_.copies_directory && std::holds_alternative<directory>(message);
    ends_[to].owner->post({ends_[to].id, is_left_out ? directory{} : message});
  }

  seconds waited() const override { return job_.now_; }
  bool has_ended(int /*process*/) const override { return false; }
  std::string loss_text(int /*process*/) const override { return "has ended"; }

  introduction said;
  state now = state::absent;
  bool is_hidden = false;
  std::string problem;
  tally counts;
  std::unique_ptr<join_node> node;

private:
  struct far_end {
    peer* owner;
    connection_id id;
  };

  void open(connection_id id, far_end other) {
    ends_[id] = other;
    counts.most_connections = std::max(counts.most_connections, ++counts.connections);
  }

  void close(connection_id id) {
    far_end other = ends_.extract(id).mapped();
    --counts.connections;
    other.owner->post({other.id, disconnect{}});
  }

  void post(connection_event event) {
    inbox_.push_back(std::move(event));
    job_.due_.push_back(index_);
  }

  simulated_start& job_;
  int index_;
  connection_id last_id_ = 0;
  std::map<connection_id, far_end> ends_;
  std::deque<connection_event> inbox_;
  bool has_called_ = false;
};

simulated_start::simulated_start(const std::vector<int>& ranks, unsigned seed)
    : ring_(placement{std::vector<placement::process>(ranks.size()), 0}), random_(seed) {
  settings.ranks = ranks.front();
  settings.log = [](actors::log_level, std::string_view) {};
  auto count = static_cast<int>(ranks.size());
  for (int index = 0; index < count; ++index)
    processes_.push_back(std::make_unique<peer>(*this, index, count, ranks[index]));
  arrive(0);
}

simulated_start::~simulated_start() = default;

introduction& simulated_start::introduction_of(int index) {
  return at(index).said;
}

void simulated_start::arrive(int index) {
  at(index).arrive();
}

void simulated_start::kill(int index) {
  at(index).leave();
}

void simulated_start::stop(int index) {
  at(index).now = peer::state::stopped;
}

void simulated_start::hide(int index) {
  at(index).is_hidden = true;
}

void simulated_start::spoil(int index, const std::string& problem) {
  at(index).problem = problem;
}

bool simulated_start::deliver(std::size_t steps) {
  for (; steps > 0 && !due_.empty(); --steps) {
    std::swap(due_[random_() % due_.size()], due_.back());
    peer& next = at(due_.back());
    due_.pop_back();
    next.take_one(random_);
  }
  return !due_.empty();
}

seconds simulated_start::finish() {
  constexpr seconds glance{0.5};
  seconds began = now_;
  for (deliver(); std::ranges::any_of(processes_, &peer::is_busy); deliver()) {
    now_ += glance;
    for (const std::unique_ptr<peer>& each : processes_) {
      if (each->is_busy()) {
        each->node->idle();
        each->go_on();
      }
    }
  }
  return now_ - began;
}

const join_node& simulated_start::node(int index) const {
  return *at(index).node;
}

const simulated_start::tally& simulated_start::tally_of(int index) const {
  return at(index).counts;
}

} // namespace support
