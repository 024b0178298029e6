#include "fixtures.hpp"

#include "circuit/standard_gates.hpp"
#include "engine/host_store.hpp"
#include "engine/propagation.hpp"
#include "input/noise_reader.hpp"
#include "input/observable_reader.hpp"

#include <actors/actors.hpp>
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

namespace fixtures {

using namespace pauli;

outcome simulate(const circuit& circuit, const observable& observable, const truncation& rules,
                 int ranks) {
  return measure({circuit}, observable, rules, ranks);
}

outcome measure(const experiment& setup, const observable& observable, const truncation& rules,
                int ranks) {
  actors::options options;
  options.ranks = ranks;
  std::vector<outcome> outcomes = actors::run(options, [&](actors::rank_context& self) {
    auto store =
        make_host_store(self.world(), setup.step.qubits, rules, *std::pmr::new_delete_resource());
    return propagate(self.world(), setup, observable, rules, *store);
  });
  for (const outcome& each : outcomes) {
    CHECK(each.expectation == outcomes.front().expectation);
    CHECK(each.terms == outcomes.front().terms);
  }
  return outcomes.front();
}

noise_model noise_of(const std::vector<std::string>& arguments, const circuit& step) {
  return read_noise(arguments, step);
}

observable sum(std::string_view text) {
  return read_observable(text, "sum", text_origin::option, max_qubits);
}

gate random_gate(const gate_kind& kind, int qubits, std::mt19937& random) {
  gate result{&kind, {}, {}};
  for (int index = 0; index < kind.parameters; ++index)
    result.parameters[index] = std::uniform_real_distribution{-7.0, 7.0}(random);
  std::vector<qubit_index> order(qubits);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  std::copy_n(order.begin(), kind.qubits, result.qubits.begin());
  return result;
}

circuit random_circuit(int qubits, int gates, std::mt19937& random) {
  circuit result{qubits, {}};
  while (std::ssize(result.gates) < gates) {
    const gate_kind& kind = standard_gates()[random() % standard_gates().size()];
    if (kind.qubits <= qubits)
      result.gates.push_back(random_gate(kind, qubits, random));
  }
  return result;
}

observable random_observable(int qubits, int terms, std::mt19937& random) {
  observable result;
  while (std::ssize(result) < terms) {
    observable_term term{std::uniform_real_distribution{-1.0, 1.0}(random), {}};
    for (int qubit = 0; qubit < qubits; ++qubit)
      if (auto matrix = static_cast<axis>(random() % 4); matrix != axis::identity)
        term.factors.push_back({static_cast<qubit_index>(qubit), matrix});
    if (std::ranges::count(result, term.factors, &observable_term::factors) == 0)
      result.push_back(term);
  }
  return result;
}

void spread_over(int qubits, circuit& circuit, observable& observable) {
  auto spread = [&](qubit_index& qubit) {
    qubit = static_cast<qubit_index>(qubit * (qubits - 1) / (circuit.qubits - 1));
  };
  for (gate& each : circuit.gates)
    std::ranges::for_each(each.qubits, spread);
  for (observable_term& term : observable)
    std::ranges::for_each(term.factors, spread, &factor::qubit);
  circuit.qubits = qubits;
}

} // namespace fixtures
