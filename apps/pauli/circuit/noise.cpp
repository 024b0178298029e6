#include "circuit/noise.hpp"

#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <numeric>

namespace pauli {

namespace {

/// Appends `channels`, with each qubit k replaced by `qubits[k]`.
void append_moved(std::vector<channel>& out, std::span<const channel> channels,
                  std::span<const qubit_index> qubits) {
  for (const channel& each : channels) {
    channel& added = out.emplace_back(each);
    if (auto* decay = std::get_if<amplitude_damping>(&added)) {
      decay->qubit = qubits[decay->qubit];
      continue;
    }
    for (std::vector<factor>& probe : std::get<pauli_channel>(added).probes)
      for (factor& part : probe)
        part.qubit = qubits[part.qubit];
  }
}

} // namespace

// A string anticommutes with Z where it has an X part, and with X where it has a Z part.
pauli_channel identity_channel(std::span<const qubit_index> qubits) {
  pauli_channel result{{}, std::vector<double>(std::size_t{1} << (2 * qubits.size()), 1)};
  for (qubit_index qubit : qubits)
    for (axis matrix : {axis::z, axis::x})
      result.probes.push_back({{qubit, matrix}});
  return result;
}

void noise_model::add(noise_rule rule) {
  std::ranges::sort(rule.qubits);
  std::multimap<int, std::size_t>& by_qubit = index_[rule.gate];
  if (!rule.operands.empty())
    by_qubit.emplace(rule.operands.front(), rules_.size());
  else if (rule.qubits.empty())
    by_qubit.emplace(any_qubit, rules_.size());
  else
    for (qubit_index qubit : rule.qubits)
      by_qubit.emplace(qubit, rules_.size());
  rules_.push_back(std::move(rule));
}

std::vector<channel> noise_model::after(const gate& applied) const {
  if (empty())
    return {};
  std::vector<std::size_t> rules = rules_for("", qubits_of(applied));
  std::vector<std::size_t> named = rules_for(name_of(applied), qubits_of(applied));
  rules.insert(rules.end(), named.begin(), named.end());
  return place(std::move(rules), qubits_of(applied));
}

std::vector<channel> noise_model::after_step(int qubits) const {
  std::vector<qubit_index> all(qubits);
  std::iota(all.begin(), all.end(), 0);
  return place(rules_for(whole_step, all), all);
}

std::vector<std::size_t> noise_model::rules_for(std::string_view name,
                                                std::span<const qubit_index> qubits) const {
  std::vector<std::size_t> found;
  auto by_qubit = index_.find(name);
  if (by_qubit == index_.end())
    return found;
  auto collect = [&](int qubit) {
    for (auto [next, end] = by_qubit->second.equal_range(qubit); next != end; ++next)
      found.push_back(next->second);
  };
  collect(any_qubit);
  std::ranges::for_each(qubits, collect);
  return found;
}

std::vector<channel> noise_model::place(std::vector<std::size_t> rules,
                                        std::span<const qubit_index> qubits) const {
  std::ranges::sort(rules);
  rules.erase(std::ranges::unique(rules).begin(), rules.end());
  std::vector<channel> placed;
  for (std::size_t index : rules) {
    const noise_rule& rule = rules_[index];
    if ((!rule.operands.empty() && !std::ranges::equal(rule.operands, qubits)) ||
        (rule.operand_count != 0 && rule.operand_count != qubits.size()))
      continue;
    if (rule.place == channel_place::circuit)
      placed.insert(placed.end(), rule.channels.begin(), rule.channels.end());
    else if (rule.place == channel_place::operands)
      append_moved(placed, rule.channels, qubits);
    else
      for (const qubit_index& qubit : qubits)
        if (rule.qubits.empty() || std::ranges::binary_search(rule.qubits, qubit))
          append_moved(placed, rule.channels, {&qubit, 1});
  }
  return placed;
}

} // namespace pauli
