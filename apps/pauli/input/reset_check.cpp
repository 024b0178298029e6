#include "input/reset_check.hpp"

#include "circuit/standard_gates.hpp"
#include "input/input_error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

namespace pauli {

void check_resets(const experiment& setup, std::string_view source) {
  if (setup.step.resets.empty())
    return;
  std::bitset<max_qubits> touched;
  for (const gate& each : setup.step.gates)
    for (qubit_index qubit : qubits_of(each))
      touched[qubit] = touched[qubit] || !is_idle(each);
  for (const idle_reset& reset : setup.step.resets) {
    auto refuse = [&](std::string_view cause) {
      throw input_error{source_name(source), reset.line,
                        fmt::format("cannot simulate 'reset' of qubit {}: {}", reset.qubit, cause)};
    };
    if (reset.qubit < setup.start.size() && setup.start[reset.qubit] != bloch_vector{})
      refuse("it would undo the state that --ones or --state gives it");
    if (setup.repeats > 1 && touched[reset.qubit])
      refuse("with --repeat, the step before has acted on it");
  }
}

} // namespace pauli
