#include "input/observable_reader.hpp"

#include "input/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

namespace pauli {

namespace {

class observable_reader {
public:
  observable_reader(lexer& input, int qubits) : input_{input}, qubits_{qubits} {}

  observable read() {
    observable terms;
    do {
      if (terms.size() == limits::observable_terms)
        input_.fail(input_.peek(), fmt::format("the observable has more than {} terms, the limit",
                                               limits::observable_terms));
      terms.push_back(read_term());
    } while (input_.peek().text == "+" || input_.peek().text == "-");
    if (input_.peek().kind == token_kind::end)
      return terms;
    if (input_.peek().line > input_.previous().line)
      input_.fail(input_.peek(), "expected '+' or '-' between the terms on two lines");
    input_.fail_expected("'+', '-' or a factor such as Z0");
  }

private:
  // A term ends with its line, since two lines could be meant as a product or as a sum.
  observable_term read_term() {
    observable_term term{1, {}};
    used_.reset();
    for (int signs = 0; signs < 2 && (input_.accept("+") || input_.accept("-")); ++signs)
      term.coefficient *= input_.previous().text == "-" ? -1 : 1;
    if (input_.peek().kind == token_kind::name)
      read_factors(term);
    else
      term.coefficient *= input_.expect_number("a term such as 0.5 Z0 X1");
    if (std::abs(term.coefficient) > limits::coefficient)
      input_.fail(input_.previous(),
                  fmt::format("the coefficient is over {}, the limit", limits::coefficient));
    while (input_.accept("*") ||
           (input_.peek().kind == token_kind::name && input_.peek().line == input_.previous().line))
      read_factors(term);
    std::ranges::sort(term.factors);
    return term;
  }

  /// Reads one word, which may hold several factors, as in X0Y1.
  void read_factors(observable_term& term) {
    token word = input_.expect_name("a factor such as Z0");
    if (word.text == "I")
      return;
    const char* end = word.text.data() + word.text.size();
    for (const char* next = word.text.data(); next != end;) {
      auto letter = static_cast<char>(std::toupper(*next++));
      next += next != end && *next == '_' ? 1 : 0;
      std::uint64_t qubit = 0;
      auto [after, error] = std::from_chars(next, end, qubit);
      if (error != std::errc{} || (letter != 'I' && axis_named(letter) == axis::identity))
        input_.fail(word, fmt::format("{} is not a factor: write X, Y or Z and a qubit's number, "
                                      "as in Z0 X1",
                                      shown(word.text)));
      if (std::cmp_greater_equal(qubit, qubits_))
        input_.fail(word, fmt::format("{}{} is out of range: the circuit's qubits are 0 to {}",
                                      letter, qubit, qubits_ - 1));
      if (used_[qubit])
        input_.fail(word, fmt::format("qubit {} appears twice in one term", qubit));
      used_.set(qubit);
      if (letter != 'I')
        term.factors.push_back({static_cast<qubit_index>(qubit), axis_named(letter)});
      next = after;
    }
  }

  lexer& input_;
  int qubits_;
  std::bitset<max_qubits> used_;
};

observable merged(observable terms) {
  std::ranges::sort(terms, {}, &observable_term::factors);
  observable sums;
  for (observable_term& each : terms) {
    if (!sums.empty() && sums.back().factors == each.factors)
      sums.back().coefficient += each.coefficient;
    else
      sums.push_back(std::move(each));
  }
  std::erase_if(sums, [](const observable_term& each) { return each.coefficient == 0; });
  return sums;
}

} // namespace

observable read_observable(std::string_view text, std::string_view source, text_origin origin,
                           int qubits, string_order /*order*/) {
  lexer input{text, source, origin};
  return merged(observable_reader{input, qubits}.read());
}

} // namespace pauli
