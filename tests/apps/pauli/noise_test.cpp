#include "fixtures.hpp"
#include "mixed_state.hpp"

#include "circuit/kicked_ising.hpp"
#include "circuit/standard_gates.hpp"
#include "input/noise_reader.hpp"
#include "input/qasm_reader.hpp"
#include "input/text_file.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <numbers>
#include <sstream>

namespace noise_tests {
namespace {

using namespace pauli;
using namespace fixtures;
using app_checks::has;

const std::string noise_sample = ACTORS_TEST_SOURCE_DIR "/tests/samples/noise_v1.json";

observable one_qubit_errors(qubit_index qubit, double x, double y, double z) {
  return {{x, {{qubit, axis::x}}}, {y, {{qubit, axis::y}}}, {z, {{qubit, axis::z}}}};
}

void apply_generator(dense::mixed_state& state, std::string_view product, double rate) {
  state.apply_errors({{(1 - std::exp(-2 * rate)) / 2, sum(product).front().factors}});
}

/// What the sample file means, written out.
void apply_sample_noise(dense::mixed_state& state, const gate& last) {
  auto [first, second] = std::pair{last.qubits[0], last.qubits[1]};
  if (name_of(last) == "rx")
    state.apply_errors(one_qubit_errors(first, 0.0075, 0.0075, 0.0075));
  for (qubit_index qubit : qubits_of(last))
    if (qubit % 2 == 1)
      state.damp_amplitude(qubit, 0.1);
  if (name_of(last) == "cx" && first == 0 && second == 1)
    state.apply_errors(sum("0.02 X0 + 0.6 Z0 Y1"));
  if (name_of(last) == "cz") {
    observable all;
    for (int both = 0; both < 16; ++both) {
      observable_term& each = all.emplace_back(observable_term{0.08 / 16, {}});
      for (factor part : {factor{first, axis(both % 4)}, factor{second, axis(both / 4)}})
        if (part.matrix != axis::identity)
          each.factors.push_back(part);
    }
    state.apply_errors(all);
  }
  if (name_of(last) == "cx" && first == 2 && second == 3)
    apply_generator(state, "X0 Z3", 0.05);
}

std::string refusal_of_entry(const std::string& entry) {
  circuit step = read_qasm("qreg q[5]; cx q[0], q[1]; c4x q[0], q[1], q[2], q[3], q[4];", "-");
  return refusal(
      [&] { read_noise_file(R"({"version": 1, "noise": [)" + entry + "]}", "f", step); });
}

TEST_CASE("noisy circuits give the values of Qiskit's density matrices") {
  for (std::string name : {"noisy/circuit_1", "noisy/circuit_4", "noisy/circuit_7"}) {
    std::optional<std::string> table = reference_file(name + ".tsv");
    if (!table)
      return;
    std::string stem = table->substr(0, table->size() - 4);
    circuit step = read_qasm(read_text_file(stem + ".qasm"), name);
    circuit version_3 = read_qasm(read_text_file(stem + ".qasm3"), name);
    CHECK(digest_of({version_3, 1, noise_of({"depolarizing=0.01"}, version_3)}) ==
          digest_of({step, 1, noise_of({"depolarizing=0.01"}, step)}));
    product_state odd_ones(step.qubits);
    for (int qubit = 1; qubit < step.qubits; qubit += 2)
      odd_ones[qubit].z = -1;
    std::vector<experiment> columns{{step},
                                    {step, 1, noise_of({"depolarizing=0.01"}, step)},
                                    {step, 1, noise_of({"amplitude-damping=0.02"}, step)},
                                    {step, 1, {}, odd_ones}};
    std::istringstream lines{read_text_file(*table)};
    std::string text;
    std::getline(lines, text);
    int rows = 0;
    for (; std::getline(lines >> std::ws, text, '\t'); ++rows) {
      for (const experiment& setup : columns) {
        double expected = 0;
        lines >> expected;
        INFO(name, ", ", text, ", column ", &setup - columns.data());
        CHECK(std::abs(measure(setup, sum(text), {}, 1 + rows % 3).expectation - expected) < 1e-12);
      }
    }
    CHECK(rows == 6);
  }
}

TEST_CASE("channels after every gate agree with the density matrix, wherever the qubits lie") {
  std::mt19937 random{21};
  for (int trial = 0; trial < 12; ++trial) {
    circuit step = random_circuit(4, 14, random);
    for (gate& each : step.gates)
      if (random() % 2 == 0)
        each.parameters.fill(std::numbers::pi / 2);
    observable measured = random_observable(4, 60, random);
    double decay = std::array{0.0, 0.07, 1.0}[trial % 3];
    dense::mixed_state state{4};
    for (const gate& each : step.gates) {
      state.apply(each);
      for (qubit_index qubit : qubits_of(each)) {
        state.damp_amplitude(qubit, decay);
        state.apply_errors(one_qubit_errors(qubit, 0.01, 0.02, 0.03));
      }
    }
    double expected = state.expectation(measured);
    spread_over(std::array{4, 70, 200, 1024}[trial % 4], step, measured);
    noise_model noise =
        noise_of({"amplitude-damping=" + std::to_string(decay), "pauli=0.01,0.02,0.03"}, step);
    truncation rules{0, trial % 2 == 0 ? std::optional<int>{4} : std::nullopt, {}};
    CHECK(measure({step, 1, noise}, measured, rules, 1 + trial % 2).expectation ==
          fixtures::near(expected));
  }
}

TEST_CASE("a noise file of version 1 acts by gate, by qubit and after each step") {
  circuit step = read_qasm("qreg q[4]; rx(0.4) q; cx q[0], q[1]; cx q[2], q[3]; ry(0.7) q;"
                           "cx q[1], q[0]; cz q[1], q[2]; t q[3];",
                           "-");
  std::mt19937 random{22};
  observable measured = random_observable(4, 200, random);
  outcome found =
      measure({step, 3, noise_of({"@" + noise_sample}, step), {}, true}, measured, {}, 2);
  REQUIRE(found.series.size() == 3);
  dense::mixed_state state{4};
  for (double value : found.series) {
    for (const gate& each : step.gates) {
      state.apply(each);
      apply_sample_noise(state, each);
    }
    state.apply_errors(sum("0.25 Z2"));
    double rate = 0;
    for (const char* product : {"X0 X1", "X0 Y1", "X0 Z1", "Y0 X1", "Z0 Z1", "X0 Y1 Z2 Y3"})
      apply_generator(state, product, rate += 0.01);
    CHECK(value == fixtures::near(state.expectation(measured)));
  }
}

TEST_CASE("a Clifford circuit with more channels than one damping holds stays one term") {
  circuit step = read_qasm("qreg q[1000]; x q;", "-");
  outcome found = measure(
      {step, 1, noise_of({"depolarizing=0.1", "depolarizing=0.2", "depolarizing=0.3"}, step)},
      sum("Z0 Z499 Z999"), {}, 2);
  CHECK(found.expectation == fixtures::near(-std::pow(0.9 * 0.8 * 0.7, 3)));
  CHECK(found.peak_terms == 1);
  CHECK(found.term_gates == 1000);
}

TEST_CASE("a truncated noisy run has the same terms on any number of ranks") {
  circuit step = kicked_ising(1);
  for (const char* noise : {"depolarizing=0.002", "amplitude-damping=0.002"}) {
    experiment setup{step, 6, noise_of({noise}, step)};
    outcome alone = measure(setup, sum("Z62"), {0x1p-11, {}, {}});
    outcome shared = measure(setup, sum("Z62"), {0x1p-11, {}, {}}, 3);
    CHECK(alone.terms > 100);
    CHECK(shared.terms == alone.terms);
    CHECK(shared.peak_terms == alone.peak_terms);
    CHECK(shared.term_gates == alone.term_gates);
    CHECK(shared.expectation == fixtures::near(alone.expectation));
    CHECK(shared.dropped.squares == fixtures::near(alone.dropped.squares));
  }
}

TEST_CASE("a term that noise takes below the cutoff is dropped and counted") {
  circuit step = read_qasm("qreg q[2]; x q[0];", "-");
  outcome found =
      measure({step, 1, noise_of({"depolarizing=0.75"}, step)}, sum("Z0 + 0.5 Z1"), {0.25, {}, {}});
  CHECK(found.expectation == 0.5);
  CHECK(found.dropped.magnitudes == 0.25);
}

TEST_CASE("a bad entry of a noise file is refused with its number and the cause") {
  for (auto [entry, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"depolarizing": 0.1}, {"depolarising": 0.1})", "f: entry 2: 'depolarising' is n"},
           {R"({"after": "cx"})", "exactly one channel"},
           {R"({"depolarizing": 0.1, "amplitude-damping": 0.1})", "exactly one channel"},
           {R"({"depolarizing": 0.1, "depolarizing": 0.2})", "'depolarizing' twice"},
           {R"({"depolarizing": 1.5})", "from 0 to 1"},
           {R"({"depolarizing": "0.5"})", "from 0 to 1"},
           {R"({"after": "mine", "depolarizing": 0.1})", "'mine' is not a standard gate"},
           {R"({"after": "cz", "depolarizing": 0.1})", "none of its entries applies"},
           {R"({"after": "cx", "operands": [1, 0], "depolarizing": 0.1})", "none of its entries"},
           {R"({"after": "cx", "operands": [0], "depolarizing": 0.1})", "cx has 2 operands"},
           {R"({"qubits": [1, 1], "depolarizing": 0.1})", "different qubits"},
           {R"({"qubits": [1.0], "depolarizing": 0.1})", "as integers"},
           {R"({"qubits": [-1], "depolarizing": 0.1})", "from 0 to 1023"},
           {R"({"qubits": [1], "pauli": {"XX": 0.1}})", "'qubits' is for a channel on one"},
           {R"({"joint-depolarizing": 0.1})", "more than 4 qubits"},
           {R"({"after": "step", "pauli": {"XX": 0.1}})", "a step has no operands"},
           {R"({"pauli": {"X": 0.6, "Z": 0.6}})", "more than 1"},
           {R"({"pauli": {"X": 0.1, "ZZ": 0.1}})", "one length"},
           {R"({"pauli": {"Q": 0.1}})", "'Q' is not a string of"},
           {R"({"after": "cx", "pauli": {"XXX": 0.1}})", "one for each operand"},
           {R"({"lindblad": [["X", [5], 0.1]]})", "the circuit has 5 qubits"},
           {R"({"lindblad": [["XX", [1], 0.1]]})", "one qubit for each letter"},
           {R"({"lindblad": [["X", [1], -0.1]]})", "negative"},
           {R"({"lindblad": [["X", 1]]})", "list of generators"},
           {"[[[[[[[[[[]]]]]]]]]]", "nested too deeply"},
           {"{\n\"depolarizing\" 0.1}", "line 2"}}) {
    INFO(std::string{entry}, ": ", refusal_of_entry(entry));
    CHECK(has(refusal_of_entry(entry), cause));
  }
  CHECK(has(refusal([] { read_noise_file(R"({"version": 2})", "f", {}); }), "only version 1"));
  for (const char* value : {"depolarizing", "thermal=0.1", "depolarizing=2", "pauli=0.1", "@"})
    CHECK(has(refusal([&] { noise_of({value}, {}); }), "--noise: "));
}

TEST_CASE("a file for a whole device may have a model for gates and qubits that a circuit lacks") {
  CHECK(refusal_of_entry(R"({"after": "cx", "operands": [0, 1], "lindblad": [["X", [0], 0.1]]},
                            {"after": "cx", "operands": [7, 8], "lindblad": [["X", [8], 0.1]]})") ==
        "accepted");
}

TEST_CASE("noise after a gate is not left out because the circuit has another name for it") {
  auto refusal_on = [](const std::string& gates, const std::string& name) {
    std::string file = R"({"version": 1, "noise": [{"after": "h", "depolarizing": 0.1},
                           {"after": ")" +
                       name + R"(", "depolarizing": 0.1}]})";
    return refusal([&] { read_noise_file(file, "f", read_qasm("qreg q[2]; h q;" + gates, "-")); });
  };
  CHECK(has(refusal_on("cx q[0], q[1];", "cnot"),
            "'cnot', but the circuit writes that gate as 'cx'"));
  CHECK(has(refusal_on("cx q[0], q[1]; CX q[1], q[0];", "cx"), "add an entry for 'CX'"));
  CHECK(has(refusal_on("u1(1) q;", "phase"), "as 'u1'"));
  CHECK(has(refusal_on("u3(1, 2, 3) q;", "U"), "as 'u3'"));
  CHECK(has(refusal_on("cp(1) q[0], q[1];", "cu1"), "as 'cp'"));
  CHECK(refusal_on("rz(1) q;", "p") == "accepted");
  CHECK(refusal_on("id q;", "delay") == "accepted");
  CHECK(refusal_of_entry(R"({"after": "cnot", "depolarizing": 0.1},
                            {"after": "cx", "depolarizing": 0})") == "accepted");
}

TEST_CASE("a noise file with any one byte changed is read or refused") {
  circuit step = read_qasm("qreg q[4]; rx(0.4) q; cx q[0], q[1];", "-");
  std::string whole = read_text_file(noise_sample);
  std::mt19937 random{23};
  int refused = 0;
  for (std::size_t index = 0; index < whole.size(); ++index) {
    constexpr std::string_view bytes = "0123456789-e.,:[]{}\"IXZ \xff";
    std::string text = whole;
    text[index] = bytes[random() % bytes.size()];
    refused += refusal([&] { read_noise_file(text, "f", step); }) != "accepted" ? 1 : 0;
  }
  CHECK(refused > 300);
}

} // namespace
} // namespace noise_tests
