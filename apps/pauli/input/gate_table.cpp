#include "input/gate_table.hpp"

#include "input/classical_control.hpp"
#include "input/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

namespace pauli {

namespace {

name_positions read_names(lexer& input, std::string_view what) {
  name_positions names;
  do {
    token name = input.expect_name(what);
    if (!names.emplace(name.text, names.size()).second)
      input.fail(name, fmt::format("the name {} is listed twice", shown(name.text)));
  } while (input.accept(","));
  return names;
}

std::vector<std::uint32_t> read_operands(lexer& input, const name_positions& qubits) {
  std::vector<std::uint32_t> operands;
  if (input.is_qasm3() && input.accept(";"))
    return operands;
  do {
    token name = input.expect_name("a qubit");
    auto found = qubits.find(name.text);
    if (found == qubits.end())
      input.fail(name,
                 fmt::format("{} is not a qubit of the gate being defined", shown(name.text)));
    operands.push_back(found->second);
  } while (input.accept(","));
  input.expect(";");
  return operands;
}

void account_for(const body_statement& statement, gate_definition& definition) {
  const gate_definition& callee = *statement.call.callee;
  definition.work = std::min(definition.work + work_of(statement.call), limits::expansion_work + 1);
  definition.gates = std::min(definition.gates + gates_of(statement.call), limits::gates + 1);
  definition.depth = std::max(definition.depth, callee.depth + 1);
  definition.has_reset = definition.has_reset || callee.has_reset;
  if (definition.opaque.empty())
    definition.opaque = callee.opaque;
}

gate_definition definition_of(const gate_kind& kind) {
  gate_definition definition;
  definition.parameters = kind.parameters;
  definition.qubits = kind.qubits;
  definition.standard = &kind;
  definition.gates = kind.qubits > 0 ? 1 : 0;
  definition.work = 1;
  return definition;
}

/// Qiskit tells gates of one name apart by a suffix such as `_0`. Only gates of both versions
/// qualify, since its OpenQASM 2 has the definitions of the others too.
const gate_kind* namesake_of(std::string_view name, const gate_definition& definition) {
  if (std::size_t last = name.find_last_not_of("0123456789"); last != 0 && name[last] == '_')
    name = name.substr(0, last);
  std::span<const gate_kind> kinds = standard_gates();
  auto found = std::ranges::find(kinds, name == "c3sx" ? "c3sqrtx" : name, &gate_kind::name);
  bool fits = found != kinds.end() && std::cmp_equal(found->qubits, definition.qubits) &&
              std::cmp_equal(found->parameters, definition.parameters);
  return fits ? &*found : nullptr;
}

} // namespace

struct gate_table::header {
  token name;
  name_positions parameters;
  name_positions qubits;

  gate_definition empty_definition() const {
    gate_definition definition;
    definition.parameters = parameters.size();
    definition.qubits = qubits.size();
    definition.work = 1;
    return definition;
  }
};

gate_table::gate_table(text_dialect dialect, const name_values& constants)
    : constants_{constants}, reset_{definition_of(reset_marker)} {
  reset_.has_reset = true;
  for (const gate_kind& kind : standard_gates())
    by_name_[kind.name] = &definitions_.emplace_back(definition_of(kind));
  if (dialect == text_dialect::qasm3)
    for (const gate_kind& kind : version_3_gates())
      by_name_[kind.name] = &definitions_.emplace_back(definition_of(kind));
}

void gate_table::read_definition(lexer& input) {
  header head = read_header(input);
  gate_definition definition = head.empty_definition();
  input.expect("{");
  while (!input.accept("}"))
    read_body_statement(input, head, definition);
  if (definition.depth > limits::nesting)
    input.fail(head.name, fmt::format("gate definitions nest more than {} deep", limits::nesting));
  if (input.is_qasm3() && !definition.has_reset)
    definition.namesake = namesake_of(head.name.text, definition);
  by_name_[head.name.text] = &definitions_.emplace_back(std::move(definition));
}

// Declaring a standard gate opaque, as Qiskit does with `delay`, leaves it as it is.
void gate_table::read_opaque(lexer& input) {
  header head = read_header(input);
  input.expect(";");
  gate_definition definition = head.empty_definition();
  auto known = by_name_.find(head.name.text);
  if (known != by_name_.end() && known->second->parameters == definition.parameters &&
      known->second->qubits == definition.qubits)
    return;
  definition.opaque = head.name.text;
  by_name_[head.name.text] = &definitions_.emplace_back(std::move(definition));
}

void gate_table::read_modifiers(lexer& input, const name_positions& parameters,
                                gate_call& call) const {
  for (;; input.expect("@")) {
    token word = input.peek();
    if (input.accept("inv")) {
      call.exponents.emplace_back(-1.0);
    } else if (input.accept("pow")) {
      input.expect("(");
      call.exponents.emplace_back(input, parameters, constants_);
      input.expect(")");
    } else if (input.accept("ctrl") || input.accept("negctrl")) {
      std::int64_t count = 1;
      if (input.accept("(")) {
        count = read_integer(input, constants_, "a number of controls");
        input.expect(")");
      }
      if (count < 1)
        input.fail(word, fmt::format("{} cannot be a number of controls", count));
      check_control_count(input, word, call.controls.size() + count);
      call.controls.insert(call.controls.end(), count, word.text == "ctrl");
    } else {
      break;
    }
  }
  std::ranges::reverse(call.exponents);
}

gate_call gate_table::read_call(lexer& input, const name_positions& parameters) const {
  gate_call call;
  if (input.is_qasm3())
    read_modifiers(input, parameters, call);
  token name = call.name = input.expect_name("a statement");
  auto found = by_name_.find(name.text);
  if (found == by_name_.end()) {
    refuse_if_classical(input, name);
    input.fail(name, fmt::format("the gate {} is not defined", shown(name.text)));
  }
  call.callee = found->second;
  if (call.callee->has_reset && !(call.controls.empty() && call.exponents.empty()))
    input.fail(name, fmt::format("{} holds a 'reset', so it takes no modifiers", shown(name.text)));
  if (input.accept("(") && !input.accept(")")) {
    do
      call.arguments.emplace_back(input, parameters, constants_);
    while (input.accept(","));
    input.expect(")");
  }
  if (call.arguments.size() != call.callee->parameters)
    input.fail(name, fmt::format("{} takes {}, not {}", shown(name.text),
                                 app::counted(static_cast<std::int64_t>(call.callee->parameters),
                                              "parameter"),
                                 call.arguments.size()));
  return call;
}

gate_table::header gate_table::read_header(lexer& input) const {
  header head{input.expect_name("the gate's name"), {}, {}};
  auto known = by_name_.find(head.name.text);
  if (known != by_name_.end() && known->second->standard == nullptr)
    input.fail(head.name, fmt::format("the gate {} is already defined", shown(head.name.text)));
  if (input.accept("(") && !input.accept(")")) {
    head.parameters = read_names(input, "a parameter's name");
    input.expect(")");
  }
  if (!input.is_qasm3() || input.peek().text != "{")
    head.qubits = read_names(input, "a qubit's name");
  return head;
}

void gate_table::read_body_statement(lexer& input, const header& outer,
                                     gate_definition& definition) const {
  token first = input.peek();
  if (first.kind == token_kind::end || first.text == "gate" || first.text == "qreg")
    input.fail(outer.name, fmt::format("the body of {} has no '}}'", shown(outer.name.text)));
  if (first.text == "measure" || first.text == "if")
    input.fail(first, fmt::format("a gate's body cannot hold {}", shown(first.text)));
  if (input.accept(";"))
    return;
  if (input.accept("barrier")) {
    read_operands(input, outer.qubits);
    return;
  }
  gate_call call =
      input.accept("reset") ? gate_call{first, &reset_} : read_call(input, outer.parameters);
  body_statement statement{std::move(call), read_operands(input, outer.qubits)};
  check_operand_count(input, statement.call, statement.operands.size());
  std::vector<std::uint32_t> sorted = statement.operands;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end())
    input.fail(first, fmt::format("{} is given the same qubit twice", shown(first.text)));
  account_for(statement, definition);
  definition.body.push_back(std::move(statement));
}

std::int64_t gates_of(const gate_call& call) {
  return call.callee->namesake != nullptr ? 1 : call.callee->gates;
}

std::int64_t work_of(const gate_call& call) {
  std::size_t own = call.callee->qubits + call.controls.size();
  for (const expression& argument : call.arguments)
    own += argument.size();
  for (const expression& exponent : call.exponents)
    own += exponent.size();
  return (call.callee->namesake != nullptr ? 1 : call.callee->work) +
         static_cast<std::int64_t>(own);
}

void check_operand_count(const lexer& input, const gate_call& call, std::size_t operands) {
  std::size_t wanted = call.callee->qubits + call.controls.size();
  if (operands != wanted)
    input.fail(call.name,
               fmt::format("{}{} acts on {}, not {}", shown(call.name.text),
                           call.controls.empty() ? "" : " with its controls",
                           app::counted(static_cast<std::int64_t>(wanted), "qubit"), operands));
}

void check_control_count(const lexer& input, const token& place, std::size_t controls) {
  if (controls > limits::controls)
    input.fail(place, fmt::format("a gate has more than {} controls, the limit", limits::controls));
}

} // namespace pauli
