#include "input/qasm_reader.hpp"

#include "input/gate_expander.hpp"
#include "input/gate_table.hpp"
#include "input/lexer.hpp"
#include "input/limits.hpp"
#include "input/register_table.hpp"

#include <fmt/core.h>

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <utility>

namespace pauli {

namespace {

class qasm_reader {
public:
  qasm_reader(std::string_view text, std::string_view source)
      : input_{text, source, text_origin::file} {}

  circuit read() && {
    if (input_.accept("OPENQASM"))
      read_version();
    while (input_.peek().kind != token_kind::end)
      read_statement();
    result_.qubits = registers_.qubits();
    if (result_.qubits == 0)
      input_.fail(input_.peek(), "the circuit has no qubits: it needs a line like 'qreg q[2];'");
    return std::move(result_);
  }

private:
  void read_version() {
    double version = input_.expect_number("the version");
    if (version < 2 || version >= 3)
      input_.fail(input_.previous(),
                  fmt::format("this is OpenQASM {}, and only version 2 can be read", version));
    input_.expect(";");
  }

  void read_statement() {
    token first = input_.peek();
    input_.limit_tokens(limits::statement_tokens, long_statement_);
    if (first.text == "gate" || first.text == "opaque")
      read_gate_declaration();
    else if (input_.accept("qreg"))
      registers_.read_declaration(input_, register_kind::quantum);
    else if (input_.accept("creg"))
      registers_.read_declaration(input_, register_kind::classical);
    else if (input_.accept("include"))
      read_include();
    else if (input_.accept("measure"))
      read_measurement(first);
    else if (input_.accept("barrier"))
      read_barrier();
    else if (first.text == "reset")
      input_.fail(first, "cannot simulate 'reset': the circuit must be unitary");
    else if (first.text == "if")
      input_.fail(first, "cannot simulate 'if': no gate may depend on a measurement");
    else if (first.text == "OPENQASM")
      input_.fail(first, "'OPENQASM' must be the first statement, and a file holds one circuit");
    else if (!input_.accept(";"))
      read_application();
    if (gates_.size() + registers_.size() > limits::names)
      input_.fail(first, fmt::format("more than {} gates and registers are declared, the limit",
                                     limits::names));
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
    std::string_view name = quoted.text.substr(1, quoted.text.size() - 2);
    if (name != "qelib1.inc" && !name.ends_with("/qelib1.inc"))
      input_.fail(quoted, fmt::format("cannot include {}: only qelib1.inc is built in, so copy "
                                      "the gate definitions into the circuit",
                                      shown(name)));
    input_.expect(";");
  }

  void read_barrier() {
    if (!input_.accept(";"))
      read_operands();
  }

  void read_measurement(const token& first) {
    operand from = registers_.read_operand(input_, register_kind::quantum);
    input_.expect("->");
    operand to = registers_.read_operand(input_, register_kind::classical);
    input_.expect(";");
    if (from.size != to.size)
      input_.fail(first,
                  fmt::format("'measure' is given {} qubits for {} bits", from.size, to.size));
    expander_.charge(first, from.size);
    for (std::int64_t repetition = 0; repetition < from.size; ++repetition)
      measured_on_line_[from.base + from.index_at(repetition)] = first.line;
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
      if (each.whole && size && each.size != *size)
        input_.fail(name, fmt::format("{} is given whole registers of sizes {} and {}",
                                      shown(name.text), *size, each.size));
      if (each.whole)
        size = each.size;
    }
    return size.value_or(1);
  }

  void read_application() {
    gate_call call = gates_.read_call(input_, {});
    std::vector<operand> operands = read_operands();
    check_operand_count(input_, call, operands.size());
    std::int64_t repetitions = repetitions_of(call.name, operands);
    expander_.admit(call, repetitions);

    std::vector<qubit_index> qubits;
    for (std::int64_t repetition = 0; repetition < repetitions; ++repetition) {
      std::bitset<max_qubits> used;
      qubits.clear();
      for (const operand& each : operands) {
        auto qubit = static_cast<qubit_index>(each.base + each.index_at(repetition));
        if (used[qubit])
          input_.fail(call.name, fmt::format("{} is given the qubit {} twice", //
                                             shown(call.name.text), each.name_at(repetition)));
        if (measured_on_line_[qubit] != 0)
          input_.fail(call.name,
                      fmt::format("cannot simulate a gate on {} after its measurement on line {}",
                                  each.name_at(repetition), measured_on_line_[qubit]));
        used.set(qubit);
        qubits.push_back(qubit);
      }
      expander_.expand(call, qubits);
    }
  }

  const std::string long_statement_ =
      fmt::format("the statement has more than {} tokens, the limit", limits::statement_tokens);
  const std::string long_definitions_ = fmt::format(
      "the gate definitions have more than {} tokens, the limit", limits::stored_tokens);

  lexer input_;
  circuit result_;
  gate_table gates_;
  register_table registers_;
  gate_expander expander_{input_, result_.gates};
  std::array<int, max_qubits> measured_on_line_{};
  std::int64_t stored_tokens_left_ = limits::stored_tokens;
};

} // namespace

circuit read_qasm(std::string_view text, std::string_view source) {
  return qasm_reader{text, source}.read();
}

} // namespace pauli
