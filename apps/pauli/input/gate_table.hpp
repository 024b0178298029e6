#pragma once

#include "circuit/circuit.hpp"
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

/// A gate's name and parameters, as they stand before its operands.
struct gate_call {
  token name;
  const gate_definition* callee = nullptr;
  std::vector<expression> arguments;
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
  /// The name of an opaque gate that this one is or uses, or empty.
  std::string_view opaque;
  /// The size of one use, in the units of `limits`, capped just above them.
  std::int64_t gates = 0;
  std::int64_t work = 0;
  int depth = 0;
};

/// The gates that a program can call. It may define a standard gate's name anew, once.
class gate_table {
public:
  gate_table();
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

  header read_header(lexer& input) const;
  void read_body_statement(lexer& input, const header& outer, gate_definition& definition) const;

  std::deque<gate_definition> definitions_;
  std::unordered_map<std::string_view, const gate_definition*> by_name_;
};

/// What expanding `call` once counts towards `limits::expansion_work`.
std::int64_t work_of(const gate_call& call);

/// Fails unless `call` has been given as many operands as it takes.
void check_operand_count(const lexer& input, const gate_call& call, std::size_t operands);

} // namespace pauli
