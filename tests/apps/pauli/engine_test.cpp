#include "dense.hpp"
#include "fixtures.hpp"

#include "circuit/kicked_ising.hpp"
#include "circuit/standard_gates.hpp"
#include "engine/partition.hpp"
#include "engine/reach_limit.hpp"
#include "engine/stage.hpp"
#include "engine/term.hpp"
#include "input/qasm_reader.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <set>

using namespace pauli;
using namespace fixtures;

namespace {

void check_against_matrices(const circuit& source, const observable& measured,
                            const truncation& rules, int ranks) {
  dense::truncated_result expected =
      dense::truncated(source, measured, rules.cutoff, rules.max_weight.value_or(max_qubits),
                       rules.max_terms.value_or(INT64_MAX));
  outcome found = simulate(source, measured, rules, ranks);
  CHECK(expected.dropped_squares > 1e-4);
  CHECK(found.expectation == fixtures::near(expected.expectation));
  CHECK(found.terms == expected.terms);
  CHECK(found.peak_terms == expected.peak_terms);
  CHECK(found.dropped.squares == fixtures::near(expected.dropped_squares));
  CHECK(found.dropped.magnitudes == fixtures::near(expected.dropped_magnitudes));
}

/// Puts `tested` after gates that leave every product with an expectation of its own.
circuit on_entangled_state(const gate& tested, int qubits, std::mt19937& random) {
  circuit result{qubits, {}};
  for (int round = 0; round < 3 * qubits; ++round)
    for (const char* name : {"u3", "cu"})
      result.gates.push_back(random_gate(*find_standard_gate(name), qubits, random));
  result.gates.push_back(tested);
  return result;
}

} // namespace

TEST_CASE("every standard gate acts as its matrix does") {
  std::mt19937 random{1};
  for (const gate_kind& kind : standard_gates()) {
    INFO(std::string{kind.name});
    int qubits = std::max(kind.qubits, 2);
    circuit source = on_entangled_state(random_gate(kind, qubits, random), qubits, random);
    observable measured = random_observable(qubits, std::min(1 << 2 * qubits, 64), random);
    CHECK(simulate(source, measured).expectation ==
          fixtures::near(dense::expectation(source, measured)));

    rotation_list lowered;
    kind.lower(lowered, {1, 1, 1, 1});
    CHECK(lowered.rotations().size() <= max_gate_rotations);
  }
}

TEST_CASE("rotations by multiples of a quarter turn agree with their matrices") {
  std::mt19937 random{2};
  for (int trial = 0; trial < 10; ++trial) {
    circuit source = random_circuit(4, 60, random);
    for (gate& each : source.gates)
      for (double& angle : each.parameters)
        angle = std::round(angle) * std::numbers::pi / 2;
    observable measured = random_observable(4, 100, random);
    double expected = dense::expectation(source, measured);
    CHECK(simulate(source, measured).expectation == fixtures::near(expected));
    CHECK(simulate(source, measured, {0, 4, {}}, 2).expectation == fixtures::near(expected));
  }
}

TEST_CASE("random circuits agree with the state vector on any number of ranks") {
  std::mt19937 random{3};
  for (int ranks : {1, 2, 3, 5, 8}) {
    circuit source = random_circuit(6, 50, random);
    observable measured = random_observable(6, 5, random);
    outcome found = simulate(source, measured, {}, ranks);
    CHECK(found.expectation == fixtures::near(dense::expectation(source, measured)));
    CHECK((found.bytes_moved > 0) == (ranks > 1));
    CHECK(found.dropped.magnitudes == 0);
  }
}

TEST_CASE("a circuit gives the same result wherever its qubits lie among up to 1,024") {
  std::mt19937 random{4};
  for (int qubits : {64, 65, 128, 129, 256, 257, 513, 1024}) {
    INFO(qubits);
    circuit source = random_circuit(5, 30, random);
    observable measured = random_observable(5, 20, random);
    double expected = dense::expectation(source, measured);
    spread_over(qubits, source, measured);
    CHECK(simulate(source, measured, {}, 2).expectation == fixtures::near(expected));
  }
}

TEST_CASE("the cutoff applies after each whole gate, not between its rotations") {
  std::mt19937 random{5};
  for (int ranks : {1, 2, 3, 4})
    check_against_matrices(random_circuit(5, 25, random), random_observable(5, 30, random),
                           {0.03, {}, {}}, ranks);
}

TEST_CASE("the weight limit applies after each gate, Clifford gates included") {
  std::mt19937 random{6};
  for (int ranks : {1, 2, 3, 4})
    check_against_matrices(random_circuit(5, 25, random), random_observable(5, 60, random),
                           {1e-7, 2 + ranks / 2, {}}, ranks);
}

TEST_CASE("the term limit keeps the largest terms of all ranks") {
  std::mt19937 random{7};
  for (int ranks : {1, 2, 5}) {
    circuit source{4, {}};
    for (int round = 0; round < 12; ++round)
      for (const char* name : {"u3", "cx", "rxx"})
        source.gates.push_back(random_gate(*find_standard_gate(name), 4, random));
    check_against_matrices(source, random_observable(4, 50, random), {1e-7, {}, 40}, ranks);
  }
}

TEST_CASE("the term limit breaks ties in the same way on any number of ranks") {
  truncation rules{0, {}, 500};
  outcome alone = simulate(kicked_ising(7), sum("Z62"), rules);
  outcome shared = simulate(kicked_ising(7), sum("Z62"), rules, 3);
  CHECK(alone.terms == 500);
  CHECK(shared.terms == 500);
  CHECK(shared.peak_terms == 500);
  CHECK(shared.expectation == fixtures::near(alone.expectation));
  CHECK(shared.dropped.squares == fixtures::near(alone.dropped.squares));
  CHECK(simulate({3, {}}, sum("Z0 + Z1 + Z2"), {0, {}, 2}, 2).expectation == 2);
}

TEST_CASE("the term limit holds for terms of equal magnitude and equal hash") {
  REQUIRE(hash_of(fixed_string<2>{1ULL << 63}) == hash_of(fixed_string<2>{0, 1ULL << 28}));
  CHECK(simulate({127, {}}, sum("X63 + X92"), {0, {}, 1}, 2).terms == 1);
}

TEST_CASE("a term equal to the cutoff is dropped") {
  outcome found =
      simulate(read_qasm("qreg q[2]; x q[0];", "-"), sum("Z0 + 0.25 Z1"), {0.25, {}, {}});
  CHECK(found.expectation == -1);
  CHECK(found.peak_terms == 1);
  CHECK(found.dropped.squares == 0.0625);
}

TEST_CASE("the observable is first truncated after the last gate, which may rescue a term") {
  circuit source = read_qasm("qreg q[2]; cx q[0], q[1];", "-");
  CHECK(simulate(source, sum("Z0 Z1"), {0, 1, {}}).expectation == 1);
  CHECK(simulate(source, sum("Z1"), {0, 1, {}}).terms == 0);
}

TEST_CASE("terms that cancel leave no rounding dust") {
  circuit source = read_qasm("qreg q[3]; ccx q[0], q[1], q[2]; ccx q[0], q[1], q[2];", "-");
  outcome found = simulate(source, sum("Z2"));
  CHECK(found.terms == 1);
  CHECK(found.peak_terms == 4);
}

TEST_CASE("an empty circuit, a constant and an empty sum all have their value") {
  CHECK(simulate({2, {}}, sum("3 + 2 Z0 Z1 + X0"), {}, 4).expectation == 5);
  outcome nothing = simulate(kicked_ising(1), sum("Z0 - Z0"), {}, 2);
  CHECK(nothing.expectation == 0);
  CHECK(nothing.peak_terms == 0);
  CHECK(nothing.imbalance == 1);
}

TEST_CASE("Clifford gates cause no exchange") {
  outcome found = simulate(kicked_ising(20, std::numbers::pi / 2), sum("Z62"), {}, 2);
  CHECK(found.peak_terms == 1);
  CHECK(found.remote_gates <= 1);
}

TEST_CASE("the 127-qubit result is the published one on any number of ranks") {
  for (int ranks : {1, 2, 3, 7, 16}) {
    outcome found = simulate(kicked_ising(20), sum("Z62"), {0x1p-10, {}, {}}, ranks);
    CHECK(found.expectation == fixtures::near(0.395887579771));
    CHECK(found.terms == 8046);
    CHECK(found.peak_terms == 17659);
    CHECK(found.remote_gates < 100);
    CHECK(found.imbalance < (ranks <= 3 ? 1.1 : 2));
  }
}

TEST_CASE("a partition is linear, is zero on its stage's generators, and uses every bucket") {
  experiment setup{kicked_ising(3)};
  operation_source source{setup, 2, frame_policy::all_cliffords};
  stage plan = next_stage(source, {.steps = 63, .dimensions = 40});
  CHECK(plan.reach.dimension() == 40);
  partition sorter{plan.reach, 127, 16};
  for (const step& each : plan.steps)
    CHECK(sorter.bucket_of(each.generator) == 0);

  std::mt19937_64 random{8};
  std::set<bucket_index> used;
  for (int trial = 0; trial < 300; ++trial) {
    bit_string a{random(), random(), random(), random()};
    bit_string b{random(), random(), random(), random()};
    bit_string product{a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3]};
    CHECK(sorter.bucket_of(product) == (sorter.bucket_of(a) ^ sorter.bucket_of(b)));
    used.insert(sorter.bucket_of(a));
  }
  CHECK(used.size() == 16);
}

TEST_CASE("a stage is long only while its generators commute") {
  auto lengths = [](std::string_view text, std::size_t most_steps) {
    experiment setup{read_qasm(text, "-")};
    operation_source source{setup, 2, frame_policy::all_cliffords};
    std::vector<std::size_t> found;
    while (source.peek() != nullptr)
      found.push_back(next_stage(source, {most_steps, 200}).steps.size());
    return found;
  };
  using counts = std::vector<std::size_t>;
  CHECK(lengths("qreg q[100]; rz(1) q; rz(2) q; rx(1) q;", 1000) == counts{100, 200});
  CHECK(lengths("qreg q[100]; rz(1) q; rz(2) q; rx(1) q;", 150) == counts{100, 150, 50});
  CHECK(lengths("qreg q[40]; rz(1) q; rx(1) q;", 1000) == counts{63, 17});
}

TEST_CASE("small angles, which leave most terms without a new one, agree with the matrices") {
  std::mt19937 random{9};
  for (int ranks : {1, 2}) {
    circuit source{4, {}};
    for (int round = 0; round < 10; ++round) {
      for (const char* name : {"rx", "rzz", "ry", "rxx"}) {
        source.gates.push_back(random_gate(*find_standard_gate(name), 4, random));
        source.gates.back().parameters[0] /= 10;
      }
    }
    check_against_matrices(source, random_observable(4, 100, random), {0.05, {}, {}}, ranks);
  }
}

TEST_CASE("buckets are dealt so that the ranks' loads are even") {
  CHECK(deal_buckets(std::vector<std::int64_t>{2, 9, 3, 4}, 2) == std::vector{1, 0, 1, 1});
}

TEST_CASE("stages shorten while one bucket is crowded, and then grow again") {
  reach_limit limit{127, 2};
  limit.observe(60, 1'000'000, 900'000);
  CHECK(limit.dimensions() == 45);
  limit.observe(45, 1'000'000, 10'000);
  CHECK(limit.dimensions() == 46);
}
