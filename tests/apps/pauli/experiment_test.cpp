// Series, initial states, and propagations that pause.

#include "fixtures.hpp"
#include "mixed_state.hpp"

#include "circuit/kicked_ising.hpp"
#include "engine/host_store.hpp"
#include "engine/propagation.hpp"

#include <actors/actors.hpp>
#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <set>

namespace experiment_tests {
namespace {

using namespace pauli;
using namespace fixtures;

struct paused_run {
  propagation_state state;
  std::vector<std::uint64_t> terms;
  std::int64_t gates_done = 0;
};

/// Takes `from`, or else `measured`, through at most `stages` stages.
paused_run go_on(const experiment& setup, const observable& measured, const truncation& rules,
                 const paused_run* from, int stages, int ranks) {
  actors::options options;
  options.ranks = ranks;
  std::vector<paused_run> parts = actors::run(options, [&](actors::rank_context& self) {
    actors::communicator& world = self.world();
    auto store = make_host_store(world, setup.step.qubits, rules, *std::pmr::new_delete_resource());
    propagation run = from != nullptr ? propagation{world, setup, rules, *store, from->state}
                                      : propagation{world, setup, rules, *store, measured};
    if (from != nullptr && world.rank() == ranks - 1)
      run.add_terms(from->terms);
    for (int stage = 0; stage < stages && !run.is_done(); ++stage)
      run.advance();
    paused_run own{run.state(), {}, run.gates_done()};
    run.read_terms(
        [&](packed_terms some) { own.terms.insert(own.terms.end(), some.begin(), some.end()); });
    return own;
  });
  for (const paused_run& part : std::span{parts}.subspan(1))
    parts.front().terms.insert(parts.front().terms.end(), part.terms.begin(), part.terms.end());
  return parts.front();
}

product_state random_state(int qubits, std::mt19937& random) {
  product_state state;
  for (int qubit = 0; qubit < qubits; ++qubit) {
    std::uniform_real_distribution angle{0.0, 6.0};
    double theta = angle(random);
    double phi = angle(random);
    double sign = random() % 2 == 0 ? 1 : -1;
    std::array<bloch_vector, 4> choices{
        {{sign, 0, 0},
         {0, sign, 0},
         {0, 0, sign},
         {std::sin(theta) * std::cos(phi), std::sin(theta) * std::sin(phi), std::cos(theta)}}};
    state.push_back(choices.at(random() % choices.size()));
  }
  return state;
}

TEST_CASE("a series from a product state agrees with the density matrix after every step") {
  std::mt19937 random{31};
  for (int qubits : {4, 4, 4, 4, 64, 100, 300, 1024}) {
    circuit step = random_circuit(4, 10, random);
    observable measured = random_observable(4, 200, random);
    product_state start = random_state(4, random);
    dense::mixed_state state{4, start};
    std::vector<double> expected;
    for (int repeat = 0; repeat < 3; ++repeat) {
      for (const gate& each : step.gates)
        state.apply(each);
      expected.push_back(state.expectation(measured));
    }

    spread_over(qubits, step, measured);
    product_state spread = random_state(qubits, random);
    for (int qubit = 0; qubit < 4; ++qubit)
      spread[qubit * (qubits - 1) / 3] = start[qubit];
    outcome found = measure({step, 3, {}, spread, true}, measured, {}, 2);
    REQUIRE(found.series.size() == 3);
    for (std::size_t index = 0; index < 3; ++index)
      CHECK(found.series[index] == fixtures::near(expected[index]));
    CHECK(found.expectation == found.series.back());
  }
}

TEST_CASE("each value of a truncated series is that of a run of its own") {
  circuit step = kicked_ising(1);
  truncation rules{0x1p-9, {}, {}};
  for (const noise_model& noise : {noise_model{}, noise_of({"depolarizing=0.003"}, step)}) {
    outcome whole = measure({step, 9, noise, {}, true}, sum("Z62"), rules, 2);
    for (int steps : {1, 5, 9}) {
      outcome alone = measure({kicked_ising(steps), 1, noise}, sum("Z62"), rules);
      CHECK(alone.series.empty());
      CHECK(whole.series.at(steps - 1) == fixtures::near(alone.expectation));
      CHECK((whole.term_gates == alone.term_gates) == (steps == 9));
    }
  }
}

TEST_CASE("no repeat has no series, and a step without gates has a constant one") {
  outcome none = measure({kicked_ising(1), 0, {}, {{0, 0, -1}}, true}, sum("Z0 + 0.5 Z1"));
  CHECK(none.expectation == -0.5);
  CHECK(none.series.empty());
  CHECK(measure({{1, {}}, 200, {}, {}, true}, sum("2 Z0")).series == std::vector(200, 2.0));
}

TEST_CASE("a propagation goes on after any stage, on any number of ranks, with the same result") {
  circuit step = kicked_ising(1);
  experiment setup{step, 6, noise_of({"depolarizing=0.001"}, step), {}, true};
  truncation rules{0x1p-11, {}, {}};
  outcome expected = measure(setup, sum("Z62"), rules);
  paused_run run = go_on(setup, sum("Z62"), rules, nullptr, 0, 2);
  for (int round = 0; run.state.so_far.series.size() < 6; ++round) {
    REQUIRE(round < 100);
    run = go_on(setup, {}, rules, &run, 1, 1 + round % 3);
  }
  const outcome& found = run.state.so_far;
  CHECK(run.gates_done == setup.gates());
  CHECK(std::ssize(run.terms) == 5 * expected.terms);
  CHECK(found.peak_terms == expected.peak_terms);
  CHECK(found.term_gates == expected.term_gates);
  CHECK(found.dropped.magnitudes == fixtures::near(expected.dropped.magnitudes));
  for (std::size_t index = 0; index < 6; ++index)
    CHECK(found.series[index] == fixtures::near(expected.series[index]));
}

TEST_CASE("the terms of a finished propagation are the evolved operator") {
  std::mt19937 random{32};
  circuit step = random_circuit(5, 20, random);
  observable measured = random_observable(5, 10, random);
  paused_run run = go_on({step}, measured, {}, nullptr, 1000, 2);
  observable evolved;
  for (packed_terms rest = run.terms; !rest.empty(); rest = rest.subspan(packed_words(5)))
    evolved.push_back(factors_of(rest.first(packed_words(5))));
  dense::mixed_state state{5, product_state(5, {0.48, 0.64, 0.6})};
  double before = state.expectation(evolved);
  for (const gate& each : step.gates)
    state.apply(each);
  CHECK(before == fixtures::near(state.expectation(measured)));
}

TEST_CASE("the digest of an experiment changes with each of its parts") {
  circuit step = kicked_ising(1);
  std::set<std::uint64_t> digests;
  for (const experiment& each : {experiment{step},
                                 {step, 2},
                                 {kicked_ising(1, 0.3)},
                                 {step, 1, noise_of({"depolarizing=0.1"}, step)},
                                 {step, 1, noise_of({"depolarizing=0.2"}, step)},
                                 {step, 1, noise_of({"amplitude-damping=0.1"}, step)},
                                 {step, 1, {}, {{1, 0, 0}}},
                                 {step, 1, {}, {}, true}})
    CHECK(digests.insert(digest_of(each)).second);
  CHECK(digest_of({step, 1, {}, product_state(3)}) == digest_of({step}));
}

} // namespace
} // namespace experiment_tests
