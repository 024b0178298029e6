#include "input/register_table.hpp"

#include "circuit/pauli.hpp"

#include <fmt/core.h>

namespace pauli {

std::string operand::name_at(std::int64_t repetition) const {
  return fmt::format("{:.40}[{}]", name, index_at(repetition));
}

void register_table::read_declaration(lexer& input, register_kind kind) {
  token name = input.expect_name("the register's name");
  input.expect("[");
  std::int64_t size = input.expect_whole_number("the register's size");
  input.expect("]");
  input.expect(";");
  if (!registers_.emplace(name.text, entry{kind, qubits_, size}).second)
    input.fail(name, fmt::format("the register {} is already declared", shown(name.text)));
  if (kind == register_kind::classical)
    return;
  if (size > max_qubits - qubits_)
    input.fail(name, fmt::format("the circuit has more than {} qubits, the limit", max_qubits));
  qubits_ += static_cast<int>(size);
}

operand register_table::read_operand(lexer& input, register_kind kind) const {
  std::string_view wanted =
      kind == register_kind::quantum ? "a quantum register" : "a classical register";
  token name = input.expect_name(wanted);
  auto found = registers_.find(name.text);
  if (found == registers_.end())
    input.fail(name, fmt::format("the register {} is not declared", shown(name.text)));
  const entry& known = found->second;
  if (known.kind != kind)
    input.fail(name, fmt::format("{} is not {}", shown(name.text), wanted));
  if (!input.accept("["))
    return {name.text, known.base, 0, known.size, true};
  operand single{name.text, known.base, input.expect_whole_number("an index"), 1, false};
  input.expect("]");
  if (single.index >= known.size)
    input.fail(name, fmt::format("{} is out of range: the register has size {}", single.name_at(0),
                                 known.size));
  return single;
}

} // namespace pauli
