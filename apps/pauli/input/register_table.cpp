#include "input/register_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace pauli {

namespace {

constexpr std::string_view mixed_qubits =
    "a circuit cannot have both declared qubits and physical ones such as $0";

[[noreturn]] void refuse_more_qubits(const lexer& input, const token& place) {
  input.fail(place, fmt::format("the circuit has more than {} qubits, the limit", max_qubits));
}

std::string unquoted(std::string_view name) {
  std::string quoted = shown(name);
  return quoted.substr(1, quoted.size() - 2);
}

} // namespace

std::int64_t operand::index_at(std::int64_t repetition) const {
  if (!listed.empty())
    return listed[repetition];
  return is_repeated ? first + step * repetition : first;
}

qubit_index operand::qubit_at(std::int64_t repetition) const {
  return qubits.empty() ? static_cast<qubit_index>(first) : qubits[index_at(repetition)];
}

std::string operand::name_at(std::int64_t repetition) const {
  if (name == "$")
    return fmt::format("${}", first);
  return has_index ? fmt::format("{}[{}]", unquoted(name), index_at(repetition)) : unquoted(name);
}

void register_table::add(const lexer& input, const token& name, entry added) {
  if (!registers_.emplace(name.text, std::move(added)).second)
    input.fail(name, fmt::format("the register {} is already declared", shown(name.text)));
}

std::int64_t register_table::declare(const lexer& input, const token& name, register_kind kind,
                                     std::optional<std::int64_t> size) {
  entry added{kind, size.value_or(1), {}, size.has_value()};
  if (kind == register_kind::quantum) {
    if (is_physical_)
      input.fail(name, mixed_qubits);
    if (added.size > max_qubits - qubits_)
      refuse_more_qubits(input, name);
    while (std::ssize(added.qubits) < added.size)
      added.qubits.push_back(static_cast<qubit_index>(qubits_++));
  }
  add(input, name, std::move(added));
  return size.value_or(1);
}

std::optional<std::int64_t> register_table::read_size(lexer& input) const {
  if (input.is_qasm3() && input.peek().text != "[")
    return std::nullopt;
  input.expect("[");
  std::int64_t size = read_integer(input, constants_, "the register's size");
  if (size < 0)
    input.fail(input.previous(), fmt::format("{} cannot be the register's size", size));
  input.expect("]");
  return size;
}

void register_table::read_register(lexer& input, register_kind kind) {
  token name = input.expect_name("the register's name");
  declare(input, name, kind, read_size(input));
}

std::int64_t register_table::read_typed(lexer& input, register_kind kind) {
  std::optional<std::int64_t> size = read_size(input);
  return declare(input, input.expect_name("the register's name"), kind, size);
}

// Qiskit writes single bits in braces, where the standard joins registers with `++`.
std::int64_t register_table::read_alias(lexer& input) {
  token name = input.expect_name("the alias's name");
  input.expect("=");
  bool has_braces = input.accept("{");
  entry alias{kind_of(input.peek().text).value_or(register_kind::quantum), 0};
  auto has_more = [&] {
    if (has_braces || !input.accept("+"))
      return has_braces && input.accept(",");
    input.expect("+");
    return true;
  };
  int parts = 0;
  do {
    operand part = read_operand(input, alias.kind);
    alias.is_array = has_braces || ++parts > 1 || part.is_repeated;
    alias.size += part.size;
    if (alias.size > (alias.kind == register_kind::quantum ? max_qubits : INT32_MAX))
      input.fail(name, fmt::format("the alias {} is larger than a register can be", //
                                   shown(name.text)));
    for (std::int64_t index = 0; alias.kind == register_kind::quantum && index < part.size; ++index)
      alias.qubits.push_back(part.qubit_at(index));
  } while (has_more());
  if (has_braces)
    input.expect("}");
  std::int64_t qubits = std::ssize(alias.qubits);
  add(input, name, std::move(alias));
  return qubits;
}

std::optional<register_kind> register_table::kind_of(std::string_view name) const {
  auto found = registers_.find(name);
  return found == registers_.end() ? std::nullopt : std::optional{found->second.kind};
}

operand register_table::read_physical(lexer& input) {
  token sign = input.take();
  std::int64_t number = input.expect_whole_number("a physical qubit's number");
  if (qubits_ > 0 && !is_physical_)
    input.fail(sign, mixed_qubits);
  if (number >= max_qubits)
    refuse_more_qubits(input, sign);
  is_physical_ = true;
  qubits_ = std::max(qubits_, static_cast<int>(number) + 1);
  return {.name = sign.text, .first = number};
}

operand register_table::read_operand(lexer& input, register_kind kind) {
  if (input.is_qasm3() && kind == register_kind::quantum && input.peek().text == "$")
    return read_physical(input);
  std::string_view wanted =
      kind == register_kind::quantum ? "a quantum register" : "a classical register";
  token name = input.expect_name(wanted);
  auto found = registers_.find(name.text);
  if (found == registers_.end())
    input.fail(name, fmt::format("the register {} is not declared", shown(name.text)));
  const entry& known = found->second;
  if (known.kind != kind)
    input.fail(name, fmt::format("{} is not {}", shown(name.text), wanted));
  operand result{name.text, known.qubits};
  if (input.accept("[")) {
    read_indices(input, known.size, result);
    input.expect("]");
  } else {
    result.size = known.size;
    result.is_repeated = result.has_index = known.is_array;
  }
  return result;
}

// OpenQASM 3 counts negative indices from the end, and includes the end of a range.
void register_table::read_indices(lexer& input, std::int64_t size, operand& result) const {
  auto read_number = [&] { return read_integer(input, constants_, "an index"); };
  auto checked = [&](std::int64_t index) {
    if (index >= size || index < -size)
      input.fail(input.previous(), fmt::format("{}[{}] is out of range: the register has size {}",
                                               unquoted(result.name), index, size));
    return index < 0 ? index + size : index;
  };
  if (input.is_qasm3() && input.accept("{")) {
    do
      result.listed.push_back(checked(read_number()));
    while (input.accept(","));
    input.expect("}");
    result.size = std::ssize(result.listed);
    result.is_repeated = true;
    return;
  }
  result.first = checked(input.is_qasm3() && input.peek().text == ":" ? 0 : read_number());
  if (!input.is_qasm3() || !input.accept(":"))
    return;
  std::int64_t last = input.peek().text == "]" ? -1 : read_number();
  if (input.accept(":"))
    result.step = std::exchange(last, read_number());
  last = checked(last);
  if (result.step == 0 || (last != result.first && (last < result.first) != (result.step < 0)))
    input.fail(input.previous(), "the range is empty");
  result.size = (last - result.first) / result.step + 1;
  result.is_repeated = true;
}

} // namespace pauli
