#include "input/state_reader.hpp"

#include "input/expression.hpp"
#include "input/lexer.hpp"
#include "input/limits.hpp"
#include "input/text_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <utility>

namespace pauli {

namespace {

struct labelled_state {
  std::string_view label;
  bloch_vector state;
};

constexpr bloch_vector state_one{0, 0, -1};

constexpr auto labelled_states = std::to_array<labelled_state>({
    {"0", {0, 0, 1}},
    {"1", state_one},
    {"+", {1, 0, 0}},
    {"-", {-1, 0, 0}},
    {"r", {0, 1, 0}},
    {"l", {0, -1, 0}},
});

/// The cosine of pi/2 is not quite zero.
double without_rounding(double value) {
  return std::abs(value) < 1e-15 ? 0 : value;
}

class state_reader {
public:
  state_reader(std::string_view value, std::string_view option, int qubits)
      : text_{read_option_text(value, option)}, input_{text_.text, text_.source, text_.origin},
        result_(qubits) {
    input_.limit_tokens(limits::statement_tokens, too_long_);
  }

  product_state read_ones() && {
    bool has_brackets = input_.accept("[");
    auto is_over = [&] {
      return has_brackets ? input_.accept("]") : input_.peek().kind == token_kind::end;
    };
    if (!has_brackets)
      read_range();
    while (!is_over())
      if (!input_.accept(","))
        read_range();
    if (input_.peek().kind != token_kind::end)
      input_.fail_expected("the end of the list");
    assign(state_one);
    return std::move(result_);
  }

  product_state read_states() && {
    if (!starts_with_qubits()) {
      std::ranges::fill(result_, read_one_state());
      input_.accept(",");
      if (input_.peek().kind != token_kind::end && !starts_with_qubits())
        refuse_row_of_states();
    }
    while (input_.peek().kind != token_kind::end) {
      do
        read_range();
      while (input_.accept(","));
      input_.expect(":");
      assign(read_one_state());
      if (!input_.accept(","))
        input_.accept(";");
    }
    return std::move(result_);
  }

private:
  /// Tells `1,3:+` from the label `1`.
  bool starts_with_qubits() const {
    lexer ahead = input_;
    while (ahead.peek().kind == token_kind::number) {
      ahead.take();
      if (!ahead.accept(",") && !ahead.accept("-"))
        return ahead.accept(":");
    }
    return false;
  }

  [[noreturn]] void refuse_row_of_states() const {
    input_.fail(input_.peek(), "expected one state for all qubits, or states with their qubits, "
                               "as in '0-3:+ 7:1'");
  }

  int read_qubit() {
    std::int64_t qubit = input_.expect_whole_number("a qubit's number");
    const token& number = input_.previous();
    if (number.text.size() > 1 && number.text.starts_with('0'))
      input_.fail(number, fmt::format("{} looks like a string of bits: list the qubits by number, "
                                      "as in 1,3,8-11",
                                      shown(number.text)));
    if (qubit >= std::ssize(result_))
      input_.fail(number, fmt::format("qubit {} is out of range: the circuit's qubits are 0 to {}",
                                      qubit, result_.size() - 1));
    return static_cast<int>(qubit);
  }

  void read_range() {
    int first = read_qubit();
    int last = input_.accept("-") ? read_qubit() : first;
    if (last < first)
      input_.fail(input_.previous(), fmt::format("the range {}-{} runs backwards", first, last));
    for (int qubit = first; qubit <= last; ++qubit) {
      if (listed_[qubit])
        input_.fail(input_.previous(), fmt::format("qubit {} is listed twice", qubit));
      listed_.set(qubit);
      unassigned_.push_back(qubit);
    }
  }

  void assign(const bloch_vector& state) {
    for (int qubit : std::exchange(unassigned_, {}))
      result_[qubit] = state;
  }

  bloch_vector read_one_state() {
    for (const auto& [label, state] : labelled_states) {
      if (app::same_letters(input_.peek().text, label)) {
        input_.take();
        return state;
      }
    }
    if (std::string_view word = input_.peek().text;
        word.size() > 1 && word.find_first_not_of("01rl") == std::string_view::npos)
      refuse_row_of_states();
    if (!input_.accept("("))
      input_.fail_expected("one of the states 0 1 + - r l, or angles such as (pi/3,0)");
    double theta = read_constant(input_);
    input_.expect(",");
    double phi = read_constant(input_);
    input_.expect(")");
    return {without_rounding(std::sin(theta) * std::cos(phi)),
            without_rounding(std::sin(theta) * std::sin(phi)), without_rounding(std::cos(theta))};
  }

  const std::string too_long_ =
      fmt::format("the state has more than {} tokens, the limit", limits::statement_tokens);

  option_text text_;
  lexer input_;
  product_state result_;
  std::bitset<max_qubits> listed_;
  std::vector<int> unassigned_;
};

} // namespace

product_state read_ones(std::string_view text, int qubits) {
  return state_reader{text, "--ones", qubits}.read_ones();
}

product_state read_state(std::string_view text, int qubits) {
  return state_reader{text, "--state", qubits}.read_states();
}

} // namespace pauli
