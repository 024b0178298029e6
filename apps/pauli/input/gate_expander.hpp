#pragma once

#include "circuit/circuit.hpp"
#include "input/gate_table.hpp"
#include "input/lexer.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace pauli {

/// Turns calls into standard gates, within the limits on expansion. Errors go through `input`.
class gate_expander {
public:
  gate_expander(const lexer& input, std::vector<gate>& out);

  /// Fails, before any of it is done, unless `call` can be expanded `repetitions` more times.
  void admit(const gate_call& call, std::int64_t repetitions);

  /// Counts `work` that the statement at `place` causes towards the limit.
  void charge(const token& place, std::int64_t work);

  /// Appends the standard gates of `call`, a statement outside any definition.
  void expand(const gate_call& call, std::span<const qubit_index> qubits);

private:
  /// The values and qubits of the call being expanded at one depth.
  struct frame {
    std::vector<double> parameters;
    std::vector<qubit_index> qubits;
  };

  void expand_at(std::size_t depth, const gate_call& call, std::span<const double> outer);

  const lexer& input_;
  std::vector<gate>& out_;
  std::int64_t work_ = 0;
  token statement_;
  std::vector<frame> frames_;
  std::vector<double> stack_;
};

} // namespace pauli
