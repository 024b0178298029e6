#include "input/qasm_reader.hpp"

#include "circuit/standard_gates.hpp"
#include "input/braket_pragma.hpp"
#include "input/cirq_notation.hpp"
#include "input/gate_expander.hpp"
#include "input/gate_table.hpp"
#include "input/lexer.hpp"
#include "input/limits.hpp"
#include "input/register_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numbers>
#include <optional>
#include <string>
#include <utility>

namespace pauli {

namespace {

/// Without a version, the first sign of either decides.
text_dialect dialect_of(std::string_view text, std::string_view source) {
  lexer input{text, source, text_origin::file, text_dialect::qasm3};
  for (bool starts_statement = true; input.peek().kind != token_kind::end;) {
    token next = input.take();
    if (next.text == "OPENQASM")
      return input.peek().text.starts_with('3') ? text_dialect::qasm3 : text_dialect::plain;
    if (next.text == "qreg" || next.text == "\"qelib1.inc\"")
      break;
    if ((starts_statement && next.text == "qubit") || next.text == "$" ||
        next.text == "\"stdgates.inc\"")
      return text_dialect::qasm3;
    starts_statement = next.text == ";" || next.text == "}" || next.kind == token_kind::directive;
  }
  return text_dialect::plain;
}

name_values constants_of(text_dialect dialect) {
  using std::numbers::e;
  using std::numbers::pi;
  if (dialect == text_dialect::plain)
    return {};
  return {{"pi", pi},         {"\u03c0", pi}, {"tau", 2 * pi},
          {"\u03c4", 2 * pi}, {"euler", e},   {"\u2107", e}};
}

class qasm_reader {
public:
  qasm_reader(std::string_view text, std::string_view source, text_dialect dialect)
      : input_{text, source, text_origin::file, dialect}, constants_{constants_of(dialect)},
        gates_{dialect, constants_} {}

  circuit read() && {
    if (input_.accept("OPENQASM"))
      read_version();
    while (input_.peek().kind != token_kind::end)
      read_statement();
    if (!open_boxes_.empty())
      input_.fail(open_boxes_.back(), "the box has no '}'");
    result_.qubits = registers_.qubits();
    result_.is_physical = registers_.is_physical();
    if (result_.qubits == 0)
      input_.fail(input_.peek(), fmt::format("the circuit has no qubits: it needs a line like '{}'",
                                             input_.is_qasm3() ? "qubit[2] q;" : "qreg q[2];"));
    for (const qubit_record& each : records_)
      if (each.reset)
        result_.resets.push_back(*each.reset);
    return std::move(result_);
  }

private:
  /// What has happened to a qubit so far. A line is 0 for what has not.
  struct qubit_record {
    int first_gate_line = 0;
    int measured_on_line = 0;
    std::optional<idle_reset> reset;
  };

  void read_version() {
    double version = input_.expect_number("the version");
    if (version < 2 || version >= 4)
      input_.fail(input_.previous(),
                  fmt::format("this is OpenQASM {}, and only 2 and 3 can be read", version));
    input_.expect(";");
  }

  void read_statement() {
    token first = input_.peek();
    input_.limit_tokens(limits::statement_tokens, long_statement_);
    if (first.text == "gate" || first.text == "opaque")
      read_gate_declaration();
    else if (input_.accept("qreg") || input_.accept("creg"))
      read_register(first);
    else if (input_.accept("include"))
      read_include();
    else if (input_.accept("measure"))
      read_measurement(first, std::nullopt);
    else if (input_.accept("barrier"))
      read_barrier();
    else if (input_.accept("reset"))
      read_reset(first);
    else if (first.text == "if")
      input_.fail(first, "cannot simulate 'if': no gate may depend on a measurement");
    else if (first.text == "OPENQASM")
      input_.fail(first, "'OPENQASM' must be the first statement, and a file holds one circuit");
    else if (!input_.accept(";") && !(input_.is_qasm3() && accept_version_3_statement()))
      read_application();
    if (gates_.size() + registers_.size() + constants_.size() > limits::names)
      input_.fail(first, fmt::format("more than {} gates, registers and constants are declared, "
                                     "the limit",
                                     limits::names));
  }

  /// Reads a statement that OpenQASM 2 lacks, if one is next.
  bool accept_version_3_statement() {
    token first = input_.peek();
    if (first.kind == token_kind::directive)
      apply_directive();
    else if (input_.accept("box"))
      open_box(first);
    else if (!open_boxes_.empty() && input_.accept("}"))
      open_boxes_.pop_back();
    else if (first.text == "delay" && input_.peek_second().text == "[")
      read_delay();
    else if (is_assignment())
      read_assignment();
    else
      return accept_declaration();
    return true;
  }

  bool accept_declaration() {
    token first = input_.peek();
    if (input_.accept("input"))
      refuse_input(first);
    bool has_qualifier = input_.accept("const") || input_.accept("output");
    if (input_.accept("bit")) {
      read_bits();
      return true;
    }
    if (input_.accept("qubit"))
      registers_.read_typed(input_, register_kind::quantum);
    else if (input_.accept("let"))
      expander_.charge(first, 8 * registers_.read_alias(input_));
    else if (input_.accept("float") || input_.accept("angle") || input_.accept("int") ||
             input_.accept("uint"))
      read_named_value();
    else if (input_.accept("duration") || input_.accept("stretch"))
      skip_to(";");
    else if (has_qualifier)
      input_.fail_expected("bit, float, angle, int, uint or duration");
    else
      return false;
    input_.expect(";");
    return true;
  }

  void skip_to(std::string_view symbol) {
    while (input_.peek().text != symbol && input_.peek().text != ";" &&
           input_.peek().kind != token_kind::end)
      input_.take();
  }

  /// Passes over a type's width or a duration.
  void skip_brackets() {
    if (!input_.accept("["))
      return;
    skip_to("]");
    input_.expect("]");
  }

  [[noreturn]] void refuse_input(const token& first) {
    skip_to(";");
    input_.fail(first, fmt::format("cannot simulate the 'input' {}: it has no value, so bind the "
                                   "circuit's parameters before exporting it",
                                   shown(input_.previous().text)));
  }

  void read_register(const token& first) {
    registers_.read_register(input_, first.text == "qreg" ? register_kind::quantum
                                                          : register_kind::classical);
    input_.expect(";");
  }

  void read_bits() {
    std::int64_t size = registers_.read_typed(input_, register_kind::classical);
    if (input_.accept("=") && input_.accept("measure")) {
      read_measurement(token{input_.previous()}, size);
      return;
    }
    if (input_.previous().text == "=" && input_.peek().kind != token_kind::name)
      input_.take();
    input_.expect(";");
  }

  // No assignment is accepted, so a variable is a constant too.
  void read_named_value() {
    std::string_view type = input_.previous().text;
    skip_brackets();
    token name = input_.expect_name("the constant's name");
    if (!input_.accept("="))
      refuse_variable(name);
    double value = read_constant(input_, constants_);
    if (type == "angle")
      value -= 2 * std::numbers::pi * std::floor(value / (2 * std::numbers::pi));
    if ((type.ends_with("int") && value != std::floor(value)) || (type == "uint" && value < 0))
      input_.fail(name, fmt::format("{} cannot be the value of the {} {}", value, type, //
                                    shown(name.text)));
    if (!constants_.emplace(name.text, value).second)
      input_.fail(name, fmt::format("the constant {} is already declared", shown(name.text)));
  }

  [[noreturn]] void refuse_variable(const token& name) const {
    input_.fail(name, fmt::format("cannot simulate the variable {}: values that change need "
                                  "classical control",
                                  shown(name.text)));
  }

  /// A register or a constant may have the name of a gate.
  bool is_assignment() const {
    std::string_view name = input_.peek().text;
    if (registers_.kind_of(name) != register_kind::classical && !constants_.contains(name))
      return false;
    token second = input_.peek_second();
    return second.kind == token_kind::symbol && second.text != "(" && second.text != "$";
  }

  void read_assignment() {
    token name = input_.peek();
    if (constants_.contains(name.text))
      refuse_variable(name);
    operand bits = registers_.read_operand(input_, register_kind::classical);
    if (!input_.accept("=") || !input_.accept("measure"))
      input_.fail(name, fmt::format("cannot simulate this assignment to {}: anything but a "
                                    "measurement needs classical control",
                                    shown(name.text)));
    read_measurement(name, bits.size);
  }

  void open_box(const token& first) {
    skip_brackets();
    input_.expect("{");
    open_boxes_.push_back(first);
    if (open_boxes_.size() > limits::nesting)
      input_.fail(first, fmt::format("boxes nest more than {} deep", limits::nesting));
  }

  void read_gate_declaration() {
    input_.limit_tokens(stored_tokens_left_, long_definitions_);
    if (input_.take().text == "gate")
      gates_.read_definition(input_);
    else
      gates_.read_opaque(input_);
    stored_tokens_left_ = input_.tokens_left();
  }

  void read_include() {
    if (input_.peek().kind != token_kind::string)
      input_.fail_expected("a file name in quotes");
    token quoted = input_.take();
    std::string_view path = quoted.text.substr(1, quoted.text.size() - 2);
    std::string_view name = path.substr(path.rfind('/') + 1);
    if (name != "qelib1.inc" && name != "stdgates.inc")
      input_.fail(quoted, fmt::format("cannot include {}: only qelib1.inc and stdgates.inc are "
                                      "built in, so copy the gate definitions into the circuit",
                                      shown(path)));
    input_.expect(";");
  }

  void read_barrier() {
    if (!input_.accept(";"))
      read_operands();
  }

  /// `bits` is the size of what the statement assigns to, if that came first.
  void read_measurement(const token& first, std::optional<std::int64_t> bits) {
    operand from = registers_.read_operand(input_, register_kind::quantum);
    if (!bits && !(input_.is_qasm3() && input_.peek().text == ";")) {
      input_.expect("->");
      bits = registers_.read_operand(input_, register_kind::classical).size;
    }
    input_.expect(";");
    if (bits && from.size != *bits)
      input_.fail(first, fmt::format("'measure' is given {} qubits for {} bits", from.size, *bits));
    expander_.charge(first, from.size);
    for (std::int64_t repetition = 0; repetition < from.size; ++repetition)
      records_[from.qubit_at(repetition)].measured_on_line = first.line;
  }

  /// Calls `visit` with each operand of the statement and each of its repetitions.
  template <class Visitor>
  void for_each_qubit(const token& first, Visitor visit) {
    for (const operand& each : read_operands()) {
      expander_.charge(first, each.size);
      for (std::int64_t repetition = 0; repetition < each.size; ++repetition)
        visit(each, repetition);
    }
  }

  void reset(const token& place, const operand& given, std::int64_t repetition,
             std::size_t gates_before) {
    qubit_index qubit = given.qubit_at(repetition);
    qubit_record& record = records_[qubit];
    if (record.first_gate_line != 0)
      input_.fail(place, fmt::format("cannot simulate 'reset' of {} after the gate on line {}: "
                                     "only an untouched qubit can be reset",
                                     given.name_at(repetition), record.first_gate_line));
    record = {.reset = idle_reset{qubit, gates_before, place.line}};
  }

  void read_reset(const token& first) {
    for_each_qubit(first, [&](const operand& each, std::int64_t repetition) {
      reset(first, each, repetition, result_.gates.size());
    });
  }

  // It is the gate that OpenQASM 2 has for it, since noise may follow.
  void read_delay() {
    token first = input_.take();
    skip_brackets();
    const gate_kind* delay = find_standard_gate("delay");
    for_each_qubit(first, [&](const operand& each, std::int64_t repetition) {
      expander_.check_room(first, 1);
      if (qubit_index qubit = each.qubit_at(repetition); records_[qubit].measured_on_line == 0)
        result_.gates.push_back({delay, {}, {qubit}});
    });
  }

  std::vector<operand> read_operands() {
    std::vector<operand> operands;
    do
      operands.push_back(registers_.read_operand(input_, register_kind::quantum));
    while (input_.accept(","));
    input_.expect(";");
    return operands;
  }

  /// A gate on whole registers is repeated for each of their qubits.
  std::int64_t repetitions_of(const token& name, const std::vector<operand>& operands) const {
    std::optional<std::int64_t> size;
    for (const operand& each : operands) {
      if (each.is_repeated && size && each.size != *size)
        input_.fail(name, fmt::format("{} is given whole registers of sizes {} and {}",
                                      shown(name.text), *size, each.size));
      if (each.is_repeated)
        size = each.size;
    }
    return size.value_or(1);
  }

  /// Checks the qubits of one repetition, and lets `expand` append its gates on them.
  template <class Expansion>
  void apply(const token& name, const std::vector<operand>& operands, std::int64_t repetition,
             Expansion expand) {
    std::bitset<max_qubits> used;
    qubits_.clear();
    for (const operand& each : operands) {
      qubit_index qubit = each.qubit_at(repetition);
      if (used[qubit])
        input_.fail(name, fmt::format("{} is given the qubit {} twice", //
                                      shown(name.text), each.name_at(repetition)));
      if (int line = records_[qubit].measured_on_line; line != 0)
        input_.fail(name, fmt::format("cannot simulate a gate on {} after its measurement on "
                                      "line {}",
                                      each.name_at(repetition), line));
      used.set(qubit);
      qubits_.push_back(qubit);
    }
    std::size_t kept = result_.gates.size();
    expand(qubits_);
    for (const gate& added : std::span{result_.gates}.subspan(kept)) {
      if (added.kind == &reset_marker) {
        auto position = std::ranges::find(qubits_, added.qubits[0]) - qubits_.begin();
        reset(name, operands[position], repetition, kept);
        continue;
      }
      for (qubit_index qubit : qubits_of(added))
        if (records_[qubit].first_gate_line == 0 && !is_idle(added))
          records_[qubit].first_gate_line = name.line;
      result_.gates[kept++] = added;
    }
    result_.gates.resize(kept);
  }

  void read_application() {
    gate_call call = gates_.read_call(input_, {});
    std::vector<operand> operands;
    if (!input_.is_qasm3() || !input_.accept(";"))
      operands = read_operands();
    check_operand_count(input_, call, operands.size());
    std::int64_t repetitions = repetitions_of(call.name, operands);
    expander_.admit(call, repetitions);
    for (std::int64_t repetition = 0; repetition < repetitions; ++repetition)
      apply(call.name, operands, repetition,
            [&](const auto& qubits) { expander_.expand(call, qubits); });
  }

  void apply_directive() {
    std::optional<matrix_gate> found = read_directive(input_, registers_);
    if (!found)
      return;
    const matrix_gate& given = *found;
    apply(given.name, given.operands, 0,
          [&](const auto& qubits) { expander_.expand(given.name, given.matrix, qubits); });
  }

  const std::string long_statement_ =
      fmt::format("the statement has more than {} tokens, the limit", limits::statement_tokens);
  const std::string long_definitions_ = fmt::format(
      "the gate definitions have more than {} tokens, the limit", limits::stored_tokens);

  lexer input_;
  circuit result_;
  name_values constants_;
  gate_table gates_;
  register_table registers_{constants_};
  gate_expander expander_{input_, result_.gates};
  std::vector<qubit_record> records_ = std::vector<qubit_record>(max_qubits);
  std::vector<qubit_index> qubits_;
  std::vector<token> open_boxes_;
  std::int64_t stored_tokens_left_ = limits::stored_tokens;
};

} // namespace

circuit read_qasm(std::string_view text, std::string_view source) {
  circuit result = qasm_reader{text, source, dialect_of(text, source)}.read();
  result.cirq_names = cirq_qubit_names(text, result.qubits);
  return result;
}

} // namespace pauli
