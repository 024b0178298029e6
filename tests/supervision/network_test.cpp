// The real supervisors and ranks of 3 to 16 processes, under seeded faults of their network and
// hosts. ACTORS_TEST_SCHEDULES sets how many schedules run, and ACTORS_TEST_SCHEDULE the first.

#include "protocol/dispute.hpp"
#include "protocol/report.hpp"
#include "supervision/simulated_job.hpp"

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <numeric>
#include <ranges>

namespace actors::detail::bad_networks {
namespace {

using ranks = std::vector<int>;
using traffic = simulated_job::traffic;

const supervision_settings limits{.timeout = seconds{60}, .lost_after = seconds{2}};

/// The seeds of a test that takes `percent` of all schedules.
auto seeds(std::uint32_t percent) {
  auto setting = [](const char* name, std::uint32_t usual) {
    const char* text = std::getenv(name);
    return text != nullptr ? static_cast<std::uint32_t>(std::stoul(text)) : usual;
  };
  std::uint32_t first = setting("ACTORS_TEST_SCHEDULE", 0);
  return std::views::iota(first,
                          first + (setting("ACTORS_TEST_SCHEDULES", 600) * percent + 99) / 100);
}

/// A job whose ranks make a few calls together, and shrink after each verdict.
class schedule {
public:
  enum class layout : std::uint8_t { one_rank_a_host, mixed, sparse };

  schedule(std::uint32_t seed, layout kind)
      : random_(seed), size(below(7) + (kind == layout::sparse ? 10 : 3)), ranks_(size, 1),
        hosts_(size) {
    for (int process = 0; process < size; ++process) {
      bool is_mixed = kind != layout::one_rank_a_host;
      ranks_[process] += is_mixed && below(5) == 0 ? 1 : 0;
      hosts_[process] = is_mixed && process > 0 && below(3) == 0 ? hosts_[below(process)] : process;
    }
    story = fmt::format("schedule {}: ranks {} on hosts {}", seed, ranks_, hosts_);
    job_ = std::make_unique<simulated_job>(ranks_, work_, seed, limits, "", hosts_);
  }

  int below(int limit) { return static_cast<int>(random_() % limit); }
  seconds up_to(seconds limit) { return limit * below(101) / 100; }

  void take_steps(int count) {
    for (; count > 0 && step(); --count) {
    }
    story += fmt::format("\nat {:.1f} s:", job_->now().count());
  }

  void kill(int process) {
    story += fmt::format(" kill {};", process);
    job_->kill_process(process);
  }

  void suspend(int process, seconds length) {
    story += fmt::format(" suspend {} for {:.1f};", process, length.count());
    job_->set_suspended(process, true);
    repairs_.emplace(job_->now() + length, [=, this] { job_->set_suspended(process, false); });
  }

  // No network lies between the processes of a host.

  void cut(int from, int to, traffic what, std::optional<seconds> length) {
    if (hosts_[from] == hosts_[to])
      return;
    story += fmt::format(" cut {}>{} ({}) for {:.1f};", from, to, static_cast<int>(what),
                         length.value_or(seconds{-1}).count());
    job_->set_cut(from, to, what, true);
    if (length)
      repairs_.emplace(job_->now() + *length, [=, this] { job_->set_cut(from, to, what, false); });
  }

  void reset(int one, int other, traffic what) {
    if (hosts_[one] == hosts_[other])
      return;
    story += fmt::format(" reset {}-{} ({});", one, other, static_cast<int>(what));
    job_->reset(one, other, what);
  }

  /// Breaks a link in one of four ways, by `manner`.
  void spoil(int one, int other, int manner, traffic what, std::optional<seconds> length = {}) {
    if (manner == 3)
      reset(one, other, what);
    if (manner == 0 || manner == 2)
      cut(one, other, what, length);
    if (manner == 1 || manner == 2)
      cut(other, one, what, length);
  }

  /// Every process must end, and at most one side may have gone on.
  void finish() {
    while (!repairs_.empty() && step()) {
    }
    job_->run_to_end();
    for (int process = 0; process < size; ++process)
      if (std::shared_ptr<const verdict> outcome = outcome_of(process))
        story += fmt::format("\nprocess {}: {}", process, report_text(*outcome));
    for (const ranks& one : groups_)
      for (const ranks& other : groups_)
        REQUIRE((std::ranges::includes(one, other) || std::ranges::includes(other, one)));
    ranks successful = successful_ranks();
    for (int rank : successful)
      for (const std::shared_ptr<const verdict>& each : verdicts[rank])
        for (const party& one : each->disputes.front().parties)
          REQUIRE(
              (one.where != stance::lost || !std::ranges::binary_search(successful, one.ranks[0])));
  }

  /// The ranks of the processes that have ended without a verdict.
  ranks successful_ranks() const {
    ranks found;
    for (int process = 0, rank = 0; process < size; rank += ranks_[process++])
      for (int index = 0; index < ranks_[process]; ++index)
        if (!outcome_of(process))
          found.push_back(rank + index);
    return found;
  }

  std::shared_ptr<const verdict> outcome_of(int process) const {
    return job_->result_of(process).outcome.value();
  }

  bool has_shrunk() const {
    auto all = static_cast<std::size_t>(std::reduce(ranks_.begin(), ranks_.end()));
    return std::ranges::any_of(groups_, [&](const ranks& each) { return each.size() < all; });
  }

private:
  bool step() {
    while (!repairs_.empty() && repairs_.begin()->first <= job_->now())
      repairs_.extract(repairs_.begin()).mapped()();
    return job_->step();
  }

  task<> run(rank_context& self) {
    int own = self.world().rank();
    for (communicator group = self.world();; group = co_await group.async().shrink()) {
      try {
        for (int call = 0; call < 4; ++call)
          groups_.insert(co_await group.async().all_gather_value(own));
        co_return;
      } catch (const group_error&) {
        verdicts[own].push_back(verdict::in(std::current_exception()));
      }
    }
  }

  std::mt19937 random_;

public:
  int size;
  std::string story;
  /// By rank.
  std::map<int, std::vector<std::shared_ptr<const verdict>>> verdicts;

private:
  using program = std::function<task<>(rank_context&)>;

  std::vector<int> ranks_;
  std::vector<int> hosts_;
  /// The members of each communicator on which a call has completed.
  std::set<ranks> groups_;
  std::multimap<seconds, std::function<void()>> repairs_;
  program program_ = [this](rank_context& self) { return run(self); };
  typed_body<const program&> work_{program_};
  std::unique_ptr<simulated_job> job_;
};

traffic any_traffic(schedule& plan) {
  return static_cast<traffic>(std::min(1 + plan.below(5), 3));
}

void add_any_fault(schedule& plan) {
  int one = plan.below(plan.size);
  int manner = plan.below(4);
  traffic what = any_traffic(plan);
  std::optional<seconds> length;
  if (plan.below(2) == 0)
    length = plan.up_to(3 * limits.lost_after);
  switch (plan.below(5)) {
  case 0:
    return plan.kill(one);
  case 1:
    return plan.suspend(one, plan.up_to(3 * limits.lost_after));
  case 2:
    return plan.spoil(one, plan.below(plan.size), manner, what, length);
  default:
    // A split, with or without some links across it.
    int side = plan.below(1 << plan.size);
    int leaks = plan.below(2);
    for (int from = 0; from < plan.size; ++from)
      for (int to = 0; to < plan.size; ++to)
        if ((side >> from & 1) > (side >> to & 1) && plan.below(4) >= leaks)
          plan.spoil(from, to, manner, what, length);
  }
}

TEST_CASE("whatever fails, every process ends and at most one side goes on" *
          doctest::timeout(36'000)) {
  int recoveries = 0;
  for (std::uint32_t seed : seeds(65)) {
    schedule plan{seed, seed % 20 == 19 ? schedule::layout::sparse
                                        : static_cast<schedule::layout>(seed % 2)};
    INFO(plan.story);
    for (int fault = 0, faults = 1 + plan.below(4); fault < faults; ++fault) {
      plan.take_steps(plan.below(plan.size * plan.size * (fault == 0 ? 4 : 1 << plan.below(7))));
      add_any_fault(plan);
    }
    plan.finish();
    recoveries += plan.has_shrunk() ? 1 : 0;
  }
  CHECK(recoveries >= std::ssize(seeds(65)) / 20);
}

TEST_CASE("one bad host is the only one lost, and all the others say so" *
          doctest::timeout(36'000)) {
  int recoveries = 0;
  for (std::uint32_t seed : seeds(25)) {
    schedule plan{seed, schedule::layout::one_rank_a_host};
    INFO(plan.story);
    plan.take_steps(plan.below(4 * plan.size * plan.size));
    int bad = plan.below(plan.size);
    int manner = plan.below(6);
    ranks others;
    for (int other = 0; other < plan.size; ++other)
      if (other != bad && (seed % 2 == 0 || plan.below(2) == 0))
        others.push_back(other);
    if (manner == 4)
      plan.kill(bad);
    else if (manner == 5)
      plan.suspend(bad, 4 * limits.lost_after);
    else
      for (int other : others)
        plan.spoil(bad, other, manner, traffic::all);
    plan.finish();

    // Of a single link, either end may be the bad one.
    ranks expected{bad};
    if (manner < 4 && others.size() == 1)
      expected = ascending({bad, others.front()});
    for (int rank = 0; rank < plan.size; ++rank) {
      if (std::ranges::binary_search(expected, rank))
        continue;
      // A rank that had made its last call does not recover.
      std::vector<std::shared_ptr<const verdict>> seen = plan.verdicts[rank];
      if (plan.outcome_of(rank))
        seen.push_back(plan.outcome_of(rank));
      REQUIRE(seen.size() <= 1);
      REQUIRE((seen.empty() || seen.front()->suspects == expected));
    }
    recoveries += plan.has_shrunk() ? 1 : 0;
  }
  CHECK(recoveries >= std::ssize(seeds(25)) / 4);
}

TEST_CASE("cuts and suspensions that end in time cost no process" * doctest::timeout(36'000)) {
  for (std::uint32_t seed : seeds(10)) {
    schedule plan{seed, schedule::layout::mixed};
    INFO(plan.story);
    plan.take_steps(plan.below(4 * plan.size * plan.size));
    for (int fault = 0; fault < plan.size; ++fault) {
      int one = plan.below(plan.size);
      seconds length = plan.up_to(0.8 * limits.lost_after);
      if (plan.below(3) == 0)
        plan.suspend(one, length);
      else
        plan.spoil(one, plan.below(plan.size), 2, traffic::all, length);
    }
    plan.finish();
    REQUIRE(plan.successful_ranks().size() >= plan.size);
    REQUIRE(
        std::ranges::all_of(plan.verdicts, [](const auto& each) { return each.second.empty(); }));
  }
}

TEST_CASE("a suspended process holds up no verdict that does not depend on it, even if it leads") {
  for (std::uint32_t seed : seeds(5)) {
    int sleeper = static_cast<int>(seed % 6);
    int guilty = (sleeper + 1 + static_cast<int>(seed / 6 % 5)) % 6;
    std::map<int, ranks> suspects;
    std::function<task<>(rank_context&)> run = [&](rank_context& self) -> task<> {
      const char* label = self.world().rank() == guilty ? "b" : "a";
      try {
        co_await self.world().async().barrier(label);
      } catch (const group_error& error) {
        suspects[self.world().rank()] = error.suspects();
      }
    };
    typed_body<const decltype(run)&> work{run};
    simulated_job job{std::vector(6, 1), work, seed};
    INFO("seed ", seed);
    for (std::uint32_t step = 0; step < seed * 7 % 150; ++step)
      job.step();
    job.set_suspended(sleeper, true);
    while (job.now() < seconds{7} && job.step()) {
    }
    suspects.erase(sleeper);
    CHECK(suspects.size() == 5);
    job.set_suspended(sleeper, false);
    job.run_to_end();
    for (const auto& [rank, named] : suspects)
      CHECK(named == ranks{guilty});
    for (int process = 0; process < 6; ++process)
      CHECK(job.result_of(process).outcome.value()->suspects == ranks{guilty});
  }
}

} // namespace
} // namespace actors::detail::bad_networks
