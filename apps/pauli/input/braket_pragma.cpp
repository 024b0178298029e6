#include "input/braket_pragma.hpp"

#include "input/coefficient.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace pauli {

namespace {

/// Takes the first word off `text`.
std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string_view word = text.substr(0, text.find_first_of(" \t(;"));
  text.remove_prefix(word.size());
  return word;
}

unitary read_matrix(lexer& input) {
  std::vector<std::vector<std::complex<double>>> rows;
  input.expect("[");
  do {
    input.expect("[");
    rows.emplace_back();
    do
      rows.back().push_back(read_complex(input));
    while (input.accept(","));
    input.expect("]");
  } while (input.accept(","));
  input.expect("]");

  std::size_t size = rows.size();
  if (size < 2 || !std::has_single_bit(size) ||
      std::ranges::any_of(rows, [&](const auto& row) { return row.size() != size; }))
    input.fail(input.previous(), "the matrix is not square, with 2, 4, 8, ... rows");
  if (std::countr_zero(size) > max_gate_qubits)
    input.fail(input.previous(),
               fmt::format("the matrix is on more than {} qubits, the limit", max_gate_qubits));
  unitary matrix(std::countr_zero(size));
  for (std::size_t row = 0; row < size; ++row)
    for (std::size_t column = 0; column < size; ++column)
      matrix(row, column) = rows[row][column];
  if (!matrix.is_unitary(1e-7))
    input.fail(input.previous(), "the matrix is not unitary");
  return matrix;
}

matrix_gate read_matrix_gate(lexer input, const token& name, register_table& registers) {
  input.expect("(");
  matrix_gate result{name, read_matrix(input), {}};
  input.expect(")");
  do
    result.operands.push_back(registers.read_operand(input, register_kind::quantum));
  while (input.accept(","));
  if (input.peek().kind != token_kind::end)
    input.fail_expected("the end of the line");
  if (result.operands.size() != result.matrix.operands() ||
      std::ranges::any_of(result.operands, &operand::is_repeated))
    input.fail(name, fmt::format("the matrix needs {}, given one by one",
                                 app::counted(static_cast<std::int64_t>(result.matrix.operands()),
                                              "qubit")));
  // Braket's first qubit is the highest bit of an index.
  std::ranges::reverse(result.operands);
  return result;
}

} // namespace

std::optional<matrix_gate> read_directive(lexer& input, register_table& registers) {
  token directive = input.take();
  std::string_view rest = directive.text;
  if (take_word(rest).starts_with('@') || take_word(rest) != "braket")
    return std::nullopt;
  token name{token_kind::name, take_word(rest), directive.line};
  if (name.text == "unitary")
    return read_matrix_gate(input.within(name, rest), name, registers);
  if (name.text == "noise")
    input.fail(name, fmt::format("cannot simulate the noise pragma {}: export the circuit without "
                                 "its noise, and give that with --noise",
                                 shown(take_word(rest))));
  if (name.text != "verbatim" && name.text != "result")
    input.fail(name, fmt::format("cannot simulate Braket's pragma {}", shown(name.text)));
  return std::nullopt;
}

} // namespace pauli
