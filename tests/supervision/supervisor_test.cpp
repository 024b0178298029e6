// Several processes' supervisors under seeded orders of delivery, with a loss at every step.

#include "protocol/report.hpp"
#include "supervision/simulated_job.hpp"

#include <doctest/doctest.h>

#include <cstdlib>

namespace actors::detail {
namespace {

using ranks = std::vector<int>;
using program = std::function<task<>(rank_context&)>;

/// Ranks 0, 1-2, 3 and 4.
const std::vector<int> layout{1, 2, 1, 1};

ranks ranks_of(int process) {
  return std::array{ranks{0}, ranks{1, 2}, ranks{3}, ranks{4}}.at(process);
}

std::uint32_t seeds(std::uint32_t usual) {
  const char* factor = std::getenv("ACTORS_TEST_SEEDS");
  return usual * (factor != nullptr ? static_cast<std::uint32_t>(std::stoi(factor)) : 1);
}

task<> in_step(rank_context& self) {
  int total = co_await self.world().async().all_reduce_value(1, sum);
  if (total != 5)
    throw std::runtime_error{"a wrong total"};
}

task<> rank_3_out_of_step(rank_context& self) {
  const char* label = self.world().rank() == 3 ? "b" : "a";
  co_await self.world().async().barrier(label);
}

task<> rank_3_throws(rank_context& self) {
  if (self.world().rank() == 3)
    throw std::runtime_error{"it broke"};
  co_await self.world().async().barrier();
}

task<> rank_3_departs(rank_context& self) {
  if (self.world().rank() != 3)
    co_await self.world().async().barrier();
}

task<> ranks_0_and_3_deadlock(rank_context& self) {
  std::array<int, 1> data{};
  if (int me = self.world().rank(); me == 0 || me == 3)
    co_await self.world().async().send(data, 3 - me);
}

struct mistake {
  program run;
  fault kind;
  ranks suspects;
};

const std::array mistakes{mistake{rank_3_out_of_step, fault::mismatch, {3}},
                          mistake{rank_3_throws, fault::failed, {3}},
                          mistake{rank_3_departs, fault::departed, {3}},
                          mistake{ranks_0_and_3_deadlock, fault::deadlock, {0, 3}}};

/// The outcome that all processes but `left_out` have, which must be one.
std::shared_ptr<const verdict> common_outcome(const simulated_job& job,
                                              const std::set<int>& left_out = {}) {
  std::set<std::shared_ptr<const verdict>> all;
  std::string texts;
  for (int process = 0; process < std::ssize(layout); ++process) {
    if (left_out.contains(process))
      continue;
    std::shared_ptr<const verdict> outcome = job.result_of(process).outcome.value();
    if (all.insert(outcome).second && all.size() > 1)
      for (const auto& each : all)
        texts += (each ? report_text(*each) : "no verdict") + "\n";
  }
  REQUIRE_MESSAGE(all.size() == 1, texts);
  return *all.begin();
}

/// Runs `run` again and again, with `disturb(job, process)` after each possible number of steps.
template <class Disturb, class Check>
void at_every_step(const program& run, std::uint32_t seed_count, Disturb disturb, Check check) {
  typed_body<const program&> work{run};
  for (std::uint32_t seed = 0; seed < seed_count; ++seed) {
    int steps = simulated_job{layout, work, seed}.run_to_end();
    for (int before = 0; before <= steps; ++before) {
      // The leader, its successor, and one other in turn.
      for (int process : {0, 1, 2 + before % 2}) {
        INFO("seed ", seed, ", process ", process, ", after step ", before);
        simulated_job job{layout, work, seed};
        for (int step = 0; step < before; ++step)
          job.step();
        std::invoke(disturb, job, process);
        job.run_to_end();
        check(job, process);
      }
    }
  }
}

TEST_CASE("a job in step gets no verdict and no warning, in any order of delivery") {
  program run = in_step;
  typed_body<const program&> work{run};
  for (std::uint32_t seed = 0; seed < seeds(200); ++seed) {
    simulated_job job{layout, work, seed};
    job.run_to_end();
    CHECK(common_outcome(job) == nullptr);
    CHECK(job.result_of(0).warnings.empty());
  }
}

TEST_CASE("each mistake gets one verdict on all processes, in any order of delivery") {
  for (const mistake& each : mistakes) {
    typed_body<const program&> work{each.run};
    for (std::uint32_t seed = 0; seed < seeds(100); ++seed) {
      INFO(to_string(each.kind), " with seed ", seed);
      simulated_job job{layout, work, seed};
      job.run_to_end();
      std::shared_ptr<const verdict> outcome = common_outcome(job);
      REQUIRE(outcome);
      CHECK(outcome->kind == each.kind);
      CHECK(outcome->suspects == each.suspects);
    }
  }
}

TEST_CASE("the survivors agree, and blame only the lost, whenever a process is killed") {
  int verdicts = 0;
  at_every_step(in_step, seeds(4), &simulated_job::kill_process,
                [&](const simulated_job& job, int victim) {
                  if (std::shared_ptr<const verdict> outcome = common_outcome(job, {victim})) {
                    ++verdicts;
                    CHECK(outcome->kind == fault::lost);
                    CHECK(outcome->suspects == ranks_of(victim));
                  }
                });
  CHECK(verdicts > 100);
}

TEST_CASE("a kill at any step of a verdict leaves that verdict or the loss, the same for all") {
  for (const mistake& each : mistakes) {
    INFO(to_string(each.kind));
    std::set<fault> seen;
    at_every_step(each.run, seeds(1), &simulated_job::kill_process,
                  [&](const simulated_job& job, int victim) {
                    std::shared_ptr<const verdict> outcome = common_outcome(job, {victim});
                    REQUIRE(outcome);
                    seen.insert(outcome->kind);
                    CHECK(outcome->suspects ==
                          (outcome->kind == fault::lost ? ranks_of(victim) : each.suspects));
                  });
    CHECK(seen == std::set{each.kind, fault::lost});
  }
}

TEST_CASE("a supervisor that dies at any step fails its process, and nobody else is blamed") {
  for (const program& run : {program{in_step}, program{rank_3_out_of_step}}) {
    int failures = 0;
    at_every_step(run, seeds(2), &simulated_job::kill_supervisor,
                  [&](const simulated_job& job, int victim) {
                    for (const auto& outcome :
                         {common_outcome(job, {victim}), job.result_of(victim).outcome.value()}) {
                      if (!outcome || outcome->kind == fault::mismatch)
                        continue;
                      ++failures;
                      CHECK(outcome->kind == fault::failed);
                      CHECK(outcome->suspects == ranks_of(victim));
                      CHECK(report_text(*outcome).find("the supervisor failed: it was killed") !=
                            std::string::npos);
                    }
                  });
    CHECK(failures > 100);
  }
}

TEST_CASE("survivors that shrink get one communicator, whenever a further process is killed") {
  // By rank: the attempt that got through, and the members that it found.
  std::map<int, std::pair<int, ranks>> found;
  program recover = [&](rank_context& self) -> task<> {
    if (self.world().rank() == 4)
      throw std::runtime_error{"it broke"};
    communicator left = self.world();
    for (int attempt = 0; attempt < 3; ++attempt) {
      try {
        if (attempt > 0)
          left = co_await left.async().shrink();
        ranks members = co_await left.async().all_gather_value(self.world().rank());
        found[self.world().rank()] = {attempt, std::move(members)};
        co_return;
      } catch (const group_error&) { // NOLINT(bugprone-empty-catch): it shrinks next
      }
    }
  };
  int recoveries = 0;
  auto kill = [&](simulated_job& job, int victim) {
    found.clear();
    job.kill_process(victim);
  };
  at_every_step(recover, seeds(1), kill, [&](const simulated_job& job, int victim) {
    if (common_outcome(job, {victim}) != nullptr)
      return;
    ++recoveries;
    std::map<int, ranks> by_attempt;
    for (const auto& [rank, outcome] : found) {
      const auto& [attempt, members] = outcome;
      CHECK(by_attempt.try_emplace(attempt, members).first->second == members);
      CHECK(std::ranges::count(members, rank) == 1);
      CHECK(std::ranges::count(members, 4) == 0);
    }
  });
  CHECK(recoveries > 100);
}

TEST_CASE("a cancellation at any step ends the job, and blames nobody") {
  auto cancel = [](simulated_job& job, int process) { job.tell(process, cancel_job{}); };
  at_every_step(in_step, seeds(2), cancel, [](const simulated_job& job, int /*process*/) {
    std::shared_ptr<const verdict> outcome = common_outcome(job);
    CHECK((!outcome || outcome->is_cancellation()));
  });
}

/// Suspends a coroutine outside any call, as if it were computing.
struct gate : std::suspend_always {
  void await_suspend(std::coroutine_handle<> waiter) const { *waiting = waiter; }

  std::coroutine_handle<>* waiting;
};

TEST_CASE("a late rank is warned of once, shown in the status, and named at the time-out") {
  for (std::string_view request : {"", "lookup"}) {
    std::coroutine_handle<> late;
    program run = [&](rank_context& self) -> task<> {
      if (self.world().rank() == 3)
        co_await gate{{}, &late};
      if (request.empty())
        co_await self.world().async().barrier();
    };
    typed_body<const program&> work{run};
    simulated_job job{layout, work, 1, {.timeout = seconds{20}, .warn_after = seconds{5}}, request};
    auto run_until = [&](double time) {
      while (job.now() < seconds{time})
        job.step();
    };
    const std::vector<std::string>& warnings = job.result_of(0).warnings;
    run_until(4.5);
    CHECK(warnings.empty());
    job.tell(1, status_request{.process = 1});
    run_until(19);
    REQUIRE(warnings.size() == 1);
    CHECK(warnings.front().starts_with("rank 3 has kept others waiting for 5"));
    CHECK(job.result_of(1).status.find(request.empty() ? "running, before any call"
                                                       : "handling lookup") != std::string::npos);
    run_until(21);
    late.resume();
    job.run_to_end();
    std::shared_ptr<const verdict> outcome = common_outcome(job);
    REQUIRE(outcome);
    CHECK(outcome->kind == fault::timeout);
    CHECK(outcome->suspects == ranks{3});
  }
}

} // namespace
} // namespace actors::detail
