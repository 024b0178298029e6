#include "input/observable_reader.hpp"

#include "input/cirq_notation.hpp"
#include "input/coefficient.hpp"
#include "input/qiskit_notation.hpp"
#include "input/term_collector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

namespace pauli {

namespace {

char capital(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

/// Reads terms joined by signs, as this program, OpenFermion and Cirq write them.
class sum_reader {
public:
  sum_reader(lexer& input, term_collector& terms, string_order order)
      : input_{input}, terms_{terms}, order_{order} {}

  void read() {
    // The heading of a file from OpenFermion's save_operator.
    if (input_.accept("QubitOperator"))
      input_.expect(":");
    do
      read_term();
    while (input_.peek().text == "+" || input_.peek().text == "-");
    if (input_.peek().kind == token_kind::end)
      return;
    if (input_.peek().line > input_.previous().line)
      input_.fail(input_.peek(), "expected '+' or '-' between the terms on two lines");
    input_.fail_expected("'+', '-' or a factor such as Z0");
  }

private:
  void read_signs() {
    for (int signs = 0; signs < 2 && (input_.accept("+") || input_.accept("-")); ++signs)
      coefficient_ *= input_.previous().text == "-" ? -1 : 1;
  }

  bool starts_factor() const {
    return input_.peek().kind == token_kind::name || input_.peek().text == "[";
  }

  // A term ends with its line, since two lines could be meant as a product or as a sum.
  void read_term() {
    coefficient_ = 1;
    read_signs();
    bool has_parentheses = !starts_coefficient(input_) && input_.accept("(");
    if (has_parentheses)
      read_signs();
    if (starts_coefficient(input_))
      coefficient_ *= read_coefficient(input_);
    else if (starts_factor())
      read_factors();
    else
      input_.fail_expected("a term such as 0.5 Z0 X1");
    while ((starts_factor() && input_.peek().line == input_.previous().line) || input_.accept("*"))
      read_factors();
    if (has_parentheses)
      input_.expect(")");
    terms_.end_term(coefficient_);
  }

  void read_factors() {
    if (input_.accept("[")) {
      while (!input_.accept("]"))
        add_word(input_.expect_name("']' or a factor such as Z0"));
      return;
    }
    token word = input_.expect_name("a factor such as Z0");
    if (word.text == "cirq")
      multiply(read_cirq_object(input_, terms_));
    else if (word.text.size() == 1 && input_.peek().text == "(")
      read_cirq_factor(input_, word, terms_);
    else if (is_bare_string(word.text))
      add_bare_string(word);
    else
      add_word(word);
  }

  void multiply(double value) {
    coefficient_ *= value;
    check_coefficient(input_, coefficient_);
  }

  /// A single letter is more likely a factor that lacks its qubit.
  bool is_bare_string(std::string_view word) const {
    auto is_pauli = [](char letter) {
      return capital(letter) == 'I' || axis_named(capital(letter)) != axis::identity;
    };
    return is_pauli(word.back()) && word != "I" &&
           (word.size() > 1 || terms_.target().qubits == 1) && std::ranges::all_of(word, is_pauli);
  }

  void add_bare_string(const token& word) {
    if (order_ == string_order::unknown)
      input_.fail(word, fmt::format("the order of the qubits in {} is ambiguous: add --order "
                                    "last-is-0 (as in Qiskit) or --order first-is-0 (as in Cirq), "
                                    "or number the factors, as in Z0 X1",
                                    shown(word.text)));
    std::string letters{word.text};
    std::ranges::transform(letters, letters.begin(), capital);
    terms_.add_string(word, letters, order_);
  }

  /// One word may hold several factors, as in X0Y1.
  void add_word(const token& word) {
    if (word.text == "I")
      return;
    const char* end = word.text.data() + word.text.size();
    for (const char* next = word.text.data(); next != end;) {
      char letter = capital(*next++);
      next += next != end && *next == '_' ? 1 : 0;
      std::uint64_t qubit = 0;
      auto [after, error] = std::from_chars(next, end, qubit);
      if (error != std::errc{} || (letter != 'I' && axis_named(letter) == axis::identity))
        input_.fail(word, fmt::format("{} is not a factor: write X, Y or Z and a qubit's number, "
                                      "as in Z0 X1",
                                      shown(word.text)));
      terms_.add_factor(word, letter, qubit);
      next = after;
    }
  }

  lexer& input_;
  term_collector& terms_;
  string_order order_;
  double coefficient_ = 1;
};

} // namespace

observable read_observable(std::string_view text, std::string_view source, text_origin origin,
                           const circuit& target, string_order order) {
  lexer input{text, source, origin};
  term_collector terms{input, target};
  if (input.peek().text == "[" && input.peek_second().text == "]")
    input.fail(input.peek(), "'[]' is 0 in Qiskit and the identity in OpenFermion: write 0 or 1");
  if (!accept_qiskit_observable(input, terms) && !accept_cirq_sum(input, terms))
    sum_reader{input, terms, order}.read();
  if (input.peek().kind != token_kind::end)
    input.fail_expected("the end of the observable");
  return std::move(terms).sum();
}

observable read_observable(std::string_view text, std::string_view source, text_origin origin,
                           int qubits, string_order order) {
  return read_observable(text, source, origin, circuit{qubits, {}}, order);
}

} // namespace pauli
