#include "input/qiskit_notation.hpp"

#include "input/coefficient.hpp"

#include <fmt/core.h>

#include <charconv>
#include <vector>

namespace pauli {

namespace {

class qiskit_reader {
public:
  qiskit_reader(lexer& input, term_collector& terms) : input_{input}, terms_{terms} {}

  /// `[('IZ', 0.5), ...]` or `[('ZX', [0, 3], 0.5), ...]`, or the same as JSON.
  void read_term_list() {
    read_list([&] {
      if (!input_.accept("["))
        input_.expect("(");
      std::string_view closing = input_.previous().text == "[" ? "]" : ")";
      token label = read_label();
      input_.expect(",");
      if (input_.peek().text == "[") {
        read_qubits_of(label);
        input_.expect(",");
      } else {
        terms_.add_string(label, label.text, string_order::last_is_0);
      }
      terms_.end_term(read_coefficient(input_));
      input_.expect(closing);
    });
  }

  /// `(['IZ', 'ZI'], coeffs=[0.5+0.j, 1.+0.j])`, from after the class's name.
  void read_labels_and_coefficients() {
    std::vector<token> labels;
    input_.expect("(");
    read_one_or_list([&] {
      labels.push_back(read_label());
      terms_.check_room(labels.size());
    });
    std::size_t count = 0;
    if (input_.accept(",")) {
      if (input_.accept("coeffs"))
        input_.expect("=");
      read_one_or_list([&] {
        double coefficient = read_coefficient(input_);
        if (count < labels.size())
          add_pauli(labels[count], coefficient);
        ++count;
      });
    } else {
      for (; count < labels.size(); ++count)
        add_pauli(labels[count], 1);
    }
    if (count != labels.size())
      input_.fail(input_.previous(), fmt::format("the strings number {}, but the coefficients {}",
                                                 labels.size(), count));
    input_.expect(")");
  }

  /// `SparseObservable with 2 terms on 3 qubits: (0.5+0j)(Z_1 +_0) + (1+0j)()>`, from after `<`.
  void read_sparse_observable() {
    token name = input_.peek();
    input_.expect("SparseObservable");
    std::int64_t count = 1;
    if (input_.accept(".")) {
      input_.expect("Term");
    } else {
      input_.expect("with");
      count = input_.expect_whole_number("the number of terms");
      input_.expect_name("'terms'");
    }
    input_.expect("on");
    terms_.check_width(name, "the SparseObservable",
                       input_.expect_whole_number("the number of qubits"));
    input_.expect_name("'qubits'");
    input_.expect(":");
    if (count == 0)
      input_.expect_number("0.0");
    for (std::int64_t index = 0; index < count; ++index) {
      if (index > 0)
        input_.expect("+");
      double coefficient = read_coefficient(input_);
      input_.expect("(");
      while (!input_.accept(")"))
        read_subscripted();
      terms_.end_term(coefficient);
    }
    input_.expect(">");
  }

private:
  template <class Reader>
  void read_list(Reader read_item) {
    input_.expect("[");
    while (!input_.accept("]")) {
      read_item();
      if (input_.peek().text != "]")
        input_.expect(",");
    }
  }

  template <class Reader>
  void read_one_or_list(Reader read_item) {
    if (input_.peek().text == "[")
      read_list(read_item);
    else
      read_item();
  }

  /// Without its quotes.
  token read_label() {
    if (input_.peek().kind != token_kind::string)
      input_.fail_expected("a string of Paulis in quotes");
    token label = input_.take();
    label.text = label.text.substr(1, label.text.size() - 2);
    return label;
  }

  /// The label of a `Pauli` may start with a phase, and has no projectors.
  void add_pauli(const token& label, double coefficient) {
    std::string_view letters = label.text;
    if (letters.starts_with('-'))
      coefficient = -coefficient;
    if (letters.starts_with('-') || letters.starts_with('+'))
      letters.remove_prefix(1);
    if (letters.starts_with('i'))
      input_.fail(label, fmt::format("{} has an imaginary phase: an observable must be Hermitian",
                                     shown(label.text)));
    if (letters.find_first_not_of("IXYZ.") != std::string_view::npos)
      input_.fail(label, fmt::format("{} is not a string of I, X, Y and Z", shown(label.text)));
    terms_.add_string(label, letters, string_order::last_is_0);
    terms_.end_term(coefficient);
  }

  void read_qubits_of(const token& label) {
    std::size_t count = 0;
    read_list([&] {
      bool has_type = accept_numpy_type(input_);
      std::int64_t qubit = input_.expect_whole_number("a qubit's number");
      if (has_type)
        input_.expect(")");
      if (count < label.text.size())
        terms_.add_factor(label, label.text[count], qubit);
      ++count;
    });
    if (count != label.text.size())
      input_.fail(label, fmt::format("{} is given {}", shown(label.text),
                                     app::counted(static_cast<std::int64_t>(count), "qubit")));
  }

  /// `Z_1` is one token, but `+_1` and `0_1` are two.
  void read_subscripted() {
    constexpr std::string_view wanted = "a factor such as Z_0";
    if (input_.peek().kind == token_kind::end)
      input_.fail_expected(wanted);
    token first = input_.take();
    std::string_view subscript = first.text.substr(1);
    if (subscript.empty())
      subscript = input_.expect_name(wanted).text;
    const char* end = subscript.data() + subscript.size();
    std::uint64_t qubit = 0;
    auto [after, error] = std::from_chars(subscript.data() + 1, end, qubit);
    if (!subscript.starts_with('_') || error != std::errc{} || after != end)
      input_.fail(first, fmt::format("{} is not {}", shown(input_.previous().text), wanted));
    terms_.add_factor(first, first.text.front(), qubit);
  }

  lexer& input_;
  term_collector& terms_;
};

} // namespace

bool accept_qiskit_observable(lexer& input, term_collector& terms) {
  qiskit_reader reader{input, terms};
  if (input.accept("SparsePauliOp") || input.accept("Pauli")) {
    reader.read_labels_and_coefficients();
    return true;
  }
  if (input.accept("<")) {
    reader.read_sparse_observable();
    return true;
  }
  if (input.peek().text != "[")
    return false;
  // OpenFermion's products are in brackets too.
  token second = input.peek_second();
  if (second.kind == token_kind::name || second.text == "]")
    return false;
  reader.read_term_list();
  return true;
}

} // namespace pauli
