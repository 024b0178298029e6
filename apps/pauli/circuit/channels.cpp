#include "circuit/channels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace pauli {

namespace {

std::vector<qubit_index> first_qubits(std::size_t count) {
  std::vector<qubit_index> qubits(count);
  std::iota(qubits.begin(), qubits.end(), 0);
  return qubits;
}

/// The channel on `qubits` whose factor for a string is `factor_for` the summed coefficients of the
/// errors that it anticommutes with.
pauli_channel tabulate(std::span<const qubit_index> qubits, std::span<const pauli_error> errors,
                       double (*factor_for)(double)) {
  pauli_channel result = identity_channel(qubits);
  for (std::size_t string = 1; string < result.factors.size(); ++string) {
    auto conflicts = [&](const factor& part) {
      auto place = std::ranges::find(qubits, part.qubit) - qubits.begin();
      auto own = static_cast<axis>(string >> (2 * place) & 3);
      return own != axis::identity && own != part.matrix;
    };
    double sum = 0;
    for (const pauli_error& each : errors)
      if (std::ranges::count_if(each.factors, conflicts) % 2 != 0)
        sum += each.coefficient;
    result.factors[string] = factor_for(sum);
  }
  return result;
}

double decay_at(double rate) {
  return std::exp(-2 * rate);
}

} // namespace

pauli_channel depolarizing_channel(std::size_t qubits, double probability) {
  pauli_channel result = identity_channel(first_qubits(qubits));
  std::fill(result.factors.begin() + 1, result.factors.end(), 1 - probability);
  return result;
}

pauli_channel exclusive_errors(std::size_t qubits, std::span<const pauli_error> errors) {
  return tabulate(first_qubits(qubits), errors, [](double flip) { return 1 - 2 * flip; });
}

// Generators on the same few qubits share one table, if that takes fewer probes than one for each.
std::vector<channel> lindblad_channels(std::span<const pauli_error> generators) {
  std::map<std::vector<qubit_index>, std::vector<pauli_error>> by_support;
  for (const pauli_error& each : generators) {
    std::vector<qubit_index> support(each.factors.size());
    std::ranges::transform(each.factors, support.begin(), &factor::qubit);
    if (!support.empty())
      by_support[support].push_back(each);
  }
  std::vector<channel> channels;
  for (const auto& [support, group] : by_support) {
    if (support.size() <= max_channel_qubits && group.size() > 2 * support.size())
      channels.emplace_back(tabulate(support, group, decay_at));
    else
      for (const pauli_error& each : group)
        channels.emplace_back(pauli_channel{{each.factors}, {1, decay_at(each.coefficient)}});
  }
  return channels;
}

} // namespace pauli
