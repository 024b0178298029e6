#include "input/reset_check.hpp"

#include "circuit/standard_gates.hpp"
#include "input/input_error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace pauli {

namespace {

constexpr std::size_t never = SIZE_MAX;

/// Whether the channel can take the qubit out of 0, which is when it shrinks Z there.
bool can_flip(const pauli_channel& table, qubit_index qubit) {
  std::size_t index = 0;
  for (std::size_t probe = 0; probe < table.probes.size(); ++probe)
    for (const factor& part : table.probes[probe])
      if (part.qubit == qubit && has_x(part.matrix))
        index |= std::size_t{1} << probe;
  return table.factors[index] != 1;
}

/// For each qubit, the gates of a step that come before it may leave 0.
std::vector<std::size_t> quiet_gates(const experiment& setup) {
  std::vector<std::size_t> quiet(setup.step.qubits, never);
  std::size_t done = 0;
  auto disturb = [&](qubit_index qubit) { quiet[qubit] = std::min(quiet[qubit], done); };
  auto disturb_by = [&](const std::vector<channel>& channels) {
    for (const channel& each : channels)
      if (const auto* table = std::get_if<pauli_channel>(&each))
        for (const std::vector<factor>& probe : table->probes)
          for (const factor& part : probe)
            if (quiet[part.qubit] == never && can_flip(*table, part.qubit))
              disturb(part.qubit);
  };
  for (const gate& each : setup.step.gates) {
    if (!is_idle(each))
      std::ranges::for_each(qubits_of(each), disturb);
    disturb_by(setup.noise.after(each));
    ++done;
  }
  disturb_by(setup.noise.after_step(setup.step.qubits));
  return quiet;
}

} // namespace

void check_resets(const experiment& setup, std::string_view source) {
  if (setup.step.resets.empty())
    return;
  std::vector<std::size_t> quiet = quiet_gates(setup);
  for (const idle_reset& reset : setup.step.resets) {
    auto refuse = [&](std::string_view cause) {
      throw input_error{source_name(source), reset.line,
                        fmt::format("cannot simulate 'reset' of qubit {}: {}", reset.qubit, cause)};
    };
    if (reset.qubit < setup.start.size() && setup.start[reset.qubit] != bloch_vector{})
      refuse("it would undo the state that --ones or --state gives it");
    if (quiet[reset.qubit] < reset.gates_before)
      refuse("the noise of an earlier gate has acted on it");
    if (setup.repeats > 1 && quiet[reset.qubit] != never)
      refuse("with --repeat, the step before has acted on it");
  }
}

} // namespace pauli
