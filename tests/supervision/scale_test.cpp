// The messages of a large job's supervisors, counted. Its ranks only give positions.

#include "supervision/supervisor.hpp"

#include <doctest/doctest.h>

#include <bit>
#include <deque>
#include <numeric>

namespace actors::detail::large_jobs {
namespace {

constexpr int processes = 1024;
constexpr int ranks_each = 16;
constexpr int size = processes * ranks_each;

/// All its ranks wait in one barrier, with one label unless they are `odd_rank`.
class counted_job {
public:
  explicit counted_job(int odd_rank) : odd_rank_(odd_rank) {
    std::iota(world_->ranks.begin(), world_->ranks.end(), 0);
    std::vector<placement::process> all;
    all.reserve(processes);
    for (int number = 0; number < processes; ++number)
      all.push_back({.ranks = ranks_each, .host = number / 8 * 8});
    for (int number = 0; number < processes; ++number) {
      members_.emplace_back(*this, placement{all, number});
      tell(number, number, run_body{1});
    }
    settle();
  }

  void tell(int from, int to, supervisor_message message) {
    in_flight_.emplace_back(from, to, std::move(message));
  }

  void settle() {
    for (; !in_flight_.empty(); in_flight_.pop_front())
      if (auto& [from, to, message] = in_flight_.front(); to != dead_)
        members_[to].logic.receive(from, std::move(message));
  }

  /// Its neighbours see its connections close, and have no proof.
  void kill(int number) {
    dead_ = number;
    for (int each : ring{members_[0].where}.neighbours_of(number))
      tell(each, each, link_news{link_ended{number}});
  }

  void pass_time() {
    now_ += seconds{0.1};
    for (int number = 0; number < processes; ++number) {
      tell(number, number, link_news{check_links{}});
      tell(number, number, tick{.has_stall = true});
    }
    settle();
  }

  seconds now() const { return now_; }

  std::size_t most_peers() const {
    return std::ranges::max(peers_, {}, &std::set<int>::size).size();
  }

  /// Between processes, counting each step of a message's way.
  std::size_t messages = 0;
  /// By rank.
  std::map<int, std::shared_ptr<const verdict>> verdicts;

private:
  struct member final : supervisor_port {
    member(counted_job& job, placement own) : whole(job), where(std::move(own)) {}

    void send_to_rank(int /*rank*/, rank_order order) override {
      std::visit([this](const auto& each) { answer(each); }, order);
    }
    void send_to_neighbour(int process, link_message message) override {
      ++whole.messages;
      whole.peers_[where.self()].insert(process);
      whole.tell(where.self(), process, link_news{std::move(message)});
    }

    template <class Order>
    void answer(const Order& order) {
      int self = where.self();
      if constexpr (std::is_same_v<Order, apply_ruling>) {
        if (order.decision.outcome)
          whole.verdicts.try_emplace(order.rank, order.decision.outcome);
        whole.tell(self, self, ruling_applied{order.rank, order.round});
      } else if constexpr (requires { order.round; }) {
        whole.tell(self, self,
                   position_reply{order.rank, order.round, whole.position_of(order.rank)});
      }
    }

    seconds now() override { return whole.now_; }
    void hurry() override {}
    void keep_ticking(bool /*is_wanted*/) override {}
    void warn(const std::string& /*text*/) override {}
    void show_status(status_reply /*reply*/) override {}
    std::optional<wait_accounts> take_waits() override { return std::nullopt; }
    void add_waits(const wait_accounts& /*accounts*/) override {}
    void save_report(const verdict& /*outcome*/) override {}
    void warn_of_stragglers(const std::string& /*text*/, const verdict& /*outcome*/) override {}
    void write_off(int /*process*/) override {}
    void on_conclusion(const body_concluded& /*reached*/, int /*leader*/,
                       bool /*is_excluded*/) override {}
    void end_body(std::shared_ptr<const verdict> /*outcome*/) override {}

    counted_job& whole;
    placement where;
    supervisor logic{whole.settings_, where, *this};
  };

  position position_of(int rank) const {
    if (auto ruled = verdicts.find(rank); ruled != verdicts.end())
      return {.body = 1,
              .memberships = {{.info = world_, .posted = 1, .broken_by = ruled->second}},
              .affected_by = ruled->second};
    call_record call{.what = operation::barrier};
    call.fingerprint = rank == odd_rank_ ? 2 : 1;
    return {.state = activity::waiting,
            .body = 1,
            .memberships = {{world_, 1}},
            .calls = {{1, world_->id, 1, call}},
            .awaited = {{1}}};
  }

  int odd_rank_;
  int dead_ = -1;
  seconds now_{0};
  supervision_settings settings_;
  std::shared_ptr<communicator_info> world_ =
      std::make_shared<communicator_info>(communicator_info{1, "world", std::vector<int>(size)});
  std::deque<member> members_;
  std::deque<std::tuple<int, int, supervisor_message>> in_flight_;
  std::vector<std::set<int>> peers_{processes};
};

/// Of the processes.
constexpr std::size_t logarithm = std::bit_width(unsigned{processes}) - 1;

TEST_CASE("a mismatch among 16,384 ranks takes a few messages a rank, over few connections") {
  counted_job job{9000};
  std::size_t to_form = std::exchange(job.messages, 0);
  job.tell(0, 0, survey_request{});
  job.settle();
  MESSAGE("the tree took ", to_form, " messages, and the verdict ", job.messages);
  REQUIRE(job.verdicts.size() == size);
  CHECK(job.verdicts.at(size - 1)->suspects == std::vector{9000});
  CHECK(job.most_peers() < 2 * logarithm);
  CHECK(to_form < 3 * logarithm * processes);
  // A survey, a freeze, the rulings and a last survey, each there and back.
  CHECK(job.messages < 8 * (logarithm / 2) * size);
}

TEST_CASE("the death of the leader of 16,384 ranks is named in a second, over those connections") {
  counted_job job{-1};
  job.messages = 0;
  job.kill(0);
  while (job.verdicts.empty() && job.now() < seconds{1})
    job.pass_time();
  MESSAGE("it took ", job.messages, " messages and ", job.now().count(), " s of waiting");
  REQUIRE(job.verdicts.size() == size - ranks_each);
  CHECK(job.verdicts.at(size - 1)->kind == fault::lost);
  CHECK(job.verdicts.at(size - 1)->suspects.size() == ranks_each);
  CHECK(job.most_peers() < 2 * logarithm);
  CHECK(job.messages < 16 * (logarithm / 2) * size);
}

} // namespace
} // namespace actors::detail::large_jobs
