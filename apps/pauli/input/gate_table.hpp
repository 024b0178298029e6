#pragma once

#include "circuit/circuit.hpp"
#include "circuit/standard_gates.hpp"
#include "input/expression.hpp"
#include "input/lexer.hpp"

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace pauli {

struct gate_definition;

/// Stands for a `reset` in a definition, as in Qiskit's `initialize`, until the reader checks it.
inline constexpr gate_kind reset_marker{"reset", 0, 1};

/// A gate's modifiers, name and parameters, as they stand before its operands.
struct gate_call {
  token name;
  const gate_definition* callee = nullptr;
  std::vector<expression> arguments = {};
  /// The value that each control needs. The controls are the first operands.
  std::vector<bool> controls = {};
  /// The exponents of `pow` and `inv`, in the order they apply.
  std::vector<expression> exponents = {};
};

/// A call inside a definition, on some of the defined gate's qubits.
struct body_statement {
  gate_call call;
  std::vector<std::uint32_t> operands;
};

/// A standard gate, a gate with a body, or an opaque gate, which has neither.
struct gate_definition {
  std::size_t parameters = 0;
  std::size_t qubits = 0;
  const gate_kind* standard = nullptr;
  std::vector<body_statement> body;
  /// The standard gate that the name suggests, which a call counts as if the body bears that out.
  const gate_kind* namesake = nullptr;
  /// The name of an opaque gate that this one is or uses, or empty.
  std::string_view opaque;
  bool has_reset = false;
  /// The size of one use, in the units of `limits`, capped just above them.
  std::int64_t gates = 0;
  std::int64_t work = 0;
  int depth = 0;
};

/// The gates that a program can call. It may define a standard gate's name anew, once.
class gate_table {
public:
  /// Keeps a reference to `constants`.
  gate_table(text_dialect dialect, const name_values& constants);
  gate_table(const gate_table&) = delete;
  gate_table& operator=(const gate_table&) = delete;
  ~gate_table() = default;

  /// Reads a definition from after the word `gate`.
  void read_definition(lexer& input);

  /// Reads a declaration from after the word `opaque`.
  void read_opaque(lexer& input);

  /// Reads a call up to its operands. Its expressions may use `parameters`.
  gate_call read_call(lexer& input, const name_positions& parameters) const;

  std::size_t size() const { return definitions_.size(); }

private:
  struct header;

  void read_modifiers(lexer& input, const name_positions& parameters, gate_call& call) const;
  header read_header(lexer& input) const;
  void read_body_statement(lexer& input, const header& outer, gate_definition& definition) const;

  const name_values& constants_;
  std::deque<gate_definition> definitions_;
  gate_definition reset_;
  std::unordered_map<std::string_view, const gate_definition*> by_name_;
};

/// What is known to count towards `limits::gates` and `limits::expansion_work` before `call` is
/// expanded. Modifiers, and the body of a gate with a namesake, count when they are met.
std::int64_t gates_of(const gate_call& call);
std::int64_t work_of(const gate_call& call);

/// Fails unless `call` has been given as many operands as it takes.
void check_operand_count(const lexer& input, const gate_call& call, std::size_t operands);

/// Fails if one gate has more controls than the limit.
void check_control_count(const lexer& input, const token& place, std::size_t controls);

} // namespace pauli
