#pragma once

#include "circuit/circuit.hpp"
#include "circuit/controlled_gate.hpp"
#include "circuit/unitary.hpp"
#include "input/gate_table.hpp"
#include "input/lexer.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace pauli {

/// Turns calls into gates, within the limits on expansion. Errors go through `input`.
class gate_expander {
public:
  gate_expander(const lexer& input, std::vector<gate>& out);

  /// Fails, before any of it is done, unless `call` can be expanded `repetitions` more times.
  void admit(const gate_call& call, std::int64_t repetitions);

  /// Fails unless the circuit can take this many more `gates`.
  void check_room(const token& place, double gates) const;

  /// Counts `work` that the statement at `place` causes towards the limit.
  void charge(const token& place, std::int64_t work);

  /// Appends the gates of `call`, a statement outside any definition.
  void expand(const gate_call& call, std::span<const qubit_index> qubits);

  /// Appends `matrix` as a gate called `name`.
  void expand(const token& name, const unitary& matrix, std::span<const qubit_index> qubits);

private:
  /// The values and qubits of the call being expanded at one depth.
  struct frame {
    std::vector<double> parameters;
    std::vector<double> exponents;
    std::vector<qubit_index> qubits;
  };

  /// How a definition compared with its namesake at these parameters.
  struct comparison {
    std::vector<double> parameters;
    std::optional<double> phase;
  };

  void evaluate(const gate_call& call, std::span<const double> outer, frame& own);
  void expand_at(std::size_t depth, const gate_call& call, std::span<const double> outer,
                 bool is_inverted);
  void expand_body(std::size_t depth, const gate_definition& definition, bool is_inverted);
  void expand_defined(std::size_t depth, const gate_call& call);
  void expand_standard(const gate_kind& kind, double phase, const frame& own);

  unitary matrix_of_body(std::size_t depth, const gate_definition& definition);

  /// The phase by which the body differs from its namesake, unless it differs by more.
  std::optional<double> compare_with_namesake(std::size_t depth, const gate_definition& definition);

  rotation_list power_of(const unitary& matrix, std::span<const double> exponents);
  void append(std::string_view name, const rotation_list& turns,
              std::span<const qubit_index> targets);
  void charge_estimate(double work);

  const lexer& input_;
  std::vector<gate>& out_;
  std::int64_t work_ = 0;
  token statement_;
  std::vector<frame> frames_;
  std::vector<double> stack_;
  /// Those of all the calls being expanded, outermost first.
  std::vector<control> controls_;
  /// The global phase that the gates in `out_` lack.
  double phase_ = 0;
  std::unordered_map<const gate_definition*, comparison> last_comparisons_;
};

} // namespace pauli
