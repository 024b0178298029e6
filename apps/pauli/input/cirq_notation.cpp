#include "input/cirq_notation.hpp"

#include "input/coefficient.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>

namespace pauli {

namespace {

/// The same for `q(0, 1)`, for `(0, 1)` as older versions print it, and for `GridQubit`'s `0, 1`.
std::string plain_name(std::string_view printed) {
  std::string name{printed};
  std::erase(name, ' ');
  if (name.starts_with("q("))
    name.erase(0, 1);
  if (name.starts_with('(') && name.ends_with(')'))
    name = name.substr(1, name.size() - 2);
  return name;
}

void expect_all(lexer& input, std::initializer_list<std::string_view> words) {
  for (std::string_view word : words)
    input.expect(word);
}

/// Reads from an opening parenthesis to its partner, and returns the name between them.
std::string read_qubit_name(lexer& input) {
  constexpr std::size_t longest = 200;
  input.expect("(");
  std::string printed;
  for (int depth = 0; depth > 0 || !input.accept(")");) {
    if (input.peek().kind == token_kind::end || printed.size() > longest)
      input.fail_expected("')'");
    token next = input.take();
    depth += static_cast<int>(next.text == "(") - static_cast<int>(next.text == ")");
    printed +=
        next.kind == token_kind::string ? next.text.substr(1, next.text.size() - 2) : next.text;
  }
  return plain_name(printed);
}

/// Reads `cirq.LineQubit(0)` or the like.
std::string read_qubit_object(lexer& input) {
  expect_all(input, {"cirq", "."});
  if (!input.accept("LineQubit") && !input.accept("GridQubit") && !input.accept("NamedQubit"))
    input.fail_expected("LineQubit, GridQubit or NamedQubit");
  return read_qubit_name(input);
}

// Cirq numbers only the qubits that a circuit uses, so q(5) need not be the file's qubit 5.
void add_named(const lexer& input, const token& letter, const std::string& name,
               term_collector& terms) {
  if (letter.text.size() != 1 || letter.text.find_first_not_of("IXYZ") != std::string_view::npos)
    input.fail(letter,
               fmt::format("{} is not one of the Paulis I, X, Y and Z", shown(letter.text)));
  const std::vector<std::string>& names = terms.target().cirq_names;
  std::uint64_t qubit = std::ranges::find(names, name) - names.begin();
  if (names.empty()) {
    const char* end = name.data() + name.size();
    if (auto [after, error] = std::from_chars(name.data(), end, qubit);
        error != std::errc{} || after != end)
      input.fail(letter, fmt::format("Cirq's qubit {} has no number: use LineQubits, or a circuit "
                                     "with the comment '// Qubits: [...]' that Cirq writes",
                                     shown(name)));
  } else if (qubit == names.size()) {
    input.fail(letter, fmt::format("Cirq's qubit {} is not in the circuit's comment "
                                   "'// Qubits: [...]'",
                                   shown(name)));
  }
  terms.add_factor(letter, letter.text.front(), qubit);
}

/// `frozenset({(cirq.LineQubit(0), cirq.X), ...})` or `frozenset()`.
void read_frozen_product(lexer& input, term_collector& terms) {
  expect_all(input, {"frozenset", "("});
  if (input.accept("{")) {
    do {
      input.expect("(");
      std::string name = read_qubit_object(input);
      expect_all(input, {",", "cirq", "."});
      add_named(input, input.expect_name("X, Y or Z"), name, terms);
      input.expect(")");
    } while (input.accept(","));
    input.expect("}");
  }
  input.expect(")");
}

double read_dense_string(lexer& input, term_collector& terms) {
  input.expect("(");
  token label = input.peek();
  std::string_view letters =
      label.kind == token_kind::string ? label.text.substr(1, label.text.size() - 2) : "?";
  if (letters.find_first_not_of("IXYZ") != std::string_view::npos)
    input.fail_expected("a string of Paulis in quotes");
  input.take();
  terms.add_string(label, letters, string_order::first_is_0);
  expect_all(input, {",", "coefficient", "="});
  double coefficient = read_coefficient(input);
  input.expect(")");
  return coefficient;
}

} // namespace

std::vector<std::string> cirq_qubit_names(std::string_view program, int qubits) {
  constexpr std::string_view opening = "// Qubits: [";
  std::size_t start = program.find(opening);
  if (start == std::string_view::npos)
    return {};
  std::string_view list = program.substr(start + opening.size());
  list = list.substr(0, list.find_first_of("\r\n"));
  list = list.substr(0, list.rfind(']'));
  std::vector<std::string> names{""};
  int depth = 0;
  for (char letter : list) {
    depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    if (letter != ',' || depth != 0)
      names.back() += letter;
    else if (std::ssize(names) < qubits)
      names.emplace_back();
    else
      return {};
  }
  std::ranges::transform(names, names.begin(), plain_name);
  return std::ssize(names) == qubits ? names : std::vector<std::string>{};
}

void read_cirq_factor(lexer& input, const token& letter, term_collector& terms) {
  add_named(input, letter, read_qubit_name(input), terms);
}

double read_cirq_object(lexer& input, term_collector& terms) {
  input.expect(".");
  token name = input.expect_name("X, Y or Z");
  if (name.text == "DensePauliString")
    return read_dense_string(input, terms);
  input.expect("(");
  if (name.text != "PauliString")
    add_named(input, name, read_qubit_object(input), terms);
  input.expect(")");
  return 1;
}

bool accept_cirq_sum(lexer& input, term_collector& terms) {
  lexer ahead = input;
  if (!ahead.accept("cirq") || !ahead.accept(".") || !ahead.accept("PauliSum"))
    return false;
  input = ahead;
  expect_all(input, {"(", "cirq", ".", "LinearDict", "(", "{"});
  while (!input.accept("}")) {
    read_frozen_product(input, terms);
    input.expect(":");
    terms.end_term(read_coefficient(input));
    if (input.peek().text != "}")
      input.expect(",");
  }
  expect_all(input, {")", ")"});
  return true;
}

} // namespace pauli
