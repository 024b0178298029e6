#include "fixtures.hpp"

#include "input/observable_reader.hpp"
#include "input/qasm_reader.hpp"
#include "input/state_reader.hpp"
#include "input/term_collector.hpp"
#include "input/text_file.hpp"
#include "support/program.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pauli_notation {
namespace {

using namespace pauli;
using fixtures::refusal;
using fixtures::sum;

observable on(const circuit& target, std::string_view text,
              string_order order = string_order::unknown) {
  return read_observable(text, "o.txt", text_origin::file, target, order);
}

const circuit three_qubits{3, {}};

void check_read(std::string_view text, std::string_view expected) {
  INFO(text);
  CHECK(on(three_qubits, text) == sum(expected));
}

void check_refused(std::string_view text, std::string_view message) {
  std::string found = refusal([&] { on(three_qubits, text); });
  INFO(text, " gave ", found);
  CHECK(found.starts_with(fmt::format("o.txt:{}", message)));
}

TEST_CASE("Qiskit's operators and lists have qubit 0 last") {
  for (const char* text :
       {"SparsePauliOp(['IZX', 'YII', 'III'],\n"
        "              coeffs=[ 5.e-01+0.j, -1.e-09+0.j,  2.e+00+0.j])",
        "[('IZX', (0.5+0j)), ('YII', (-1e-09+0j)), ('III', (2+0j))]",
        "[('XZ', [0, 1], np.complex128(0.5+0j)), ('Y', [2], np.complex128(-1e-09+0j)), "
        "('', [], np.complex128(2+0j))]",
        "[('ZX', [np.int64(1), np.int64(0)], .5), ('Y', [2], -1e-9), ('III', np.float64(2.0)),]",
        R"([["IZX", 0.5], ["YII", -1e-9], ["III", 2]])",
        "<SparseObservable with 3 terms on 3 qubits: (0.5+0j)(Z_1 X_0) + "
        "(-0.000000001+-0j)(Y_2) + (2+0j)()>"})
    check_read(text, "0.5 X0 Z1 - 1e-9 Y2 + 2");
  check_read("Pauli('-IXZ')", "-Z0 X1");
  check_read("SparsePauliOp(['IIZ', 'XII'])", "Z0 + X2");
  check_read("<SparseObservable with 0 terms on 3 qubits: 0.0>", "0");
  CHECK(on(three_qubits, "[('IIZ', 1)]", string_order::first_is_0) == sum("Z0"));
}

TEST_CASE("a projector is half the sum of the identity and a Pauli") {
  check_read("<SparseObservable.Term on 3 qubits: (4+0j)(1_2 Z_1 +_0)>",
             "Z1 + X0 Z1 - Z1 Z2 - X0 Z1 Z2");
  check_read("<SparseObservable with 1 term on 3 qubits: (2+0j)(r_1)>", "1 + Y1");
  check_read("[('l', [1], 2), ('0', [0], 4), ('-II', 8)]", "7 - Y1 + 2 Z0 - 4 X2");
}

TEST_CASE("OpenFermion's and Cirq's sums are read as they print") {
  for (const char* text :
       {"-2 [] +\n0.5 [X0 Z1] +\n(-1-0j) [Y2]", "0.500*X(q(0))*Z(q(1))-1.000*Y(q(2))-2.000*I",
        "0.500*X(0)*Z(1)-1.000*Y(2)-2.000*I", "0.5+0.j X0 Z1 - (1+1e-17j) Y2 - 2",
        "cirq.PauliSum(cirq.LinearDict({frozenset({(cirq.LineQubit(0), cirq.X), "
        "(cirq.LineQubit(1), cirq.Z)}): (0.5+0j), frozenset({(cirq.LineQubit(2), cirq.Y)}): "
        "(-1+0j), frozenset(): (-2+0j)}))"})
    check_read(text, "0.5 X0 Z1 - Y2 - 2");
  for (const char* text : {"-X(q(0))*Z(q(2))", "(-1+0j)*X(q(0))*Z(q(2))",
                           "(-cirq.X(cirq.LineQubit(0))*cirq.Z(cirq.LineQubit(2)))",
                           "((-1+0j)*cirq.X(cirq.LineQubit(0))*cirq.Z(cirq.LineQubit(2)))",
                           "cirq.DensePauliString('XIZ', coefficient=(-1+0j))", "-[X0 Z2]"})
    check_read(text, "-X0 Z2");
  check_read("QubitOperator:\n0.5 [Z0] +\n2 [X1]", "0.5 Z0 + 2 X1");
  check_read("((-2+0j)*cirq.PauliString())", "-2");
}

TEST_CASE("Cirq's qubits are found by the names that its circuit lists") {
  circuit named = read_qasm("// Qubits: [q(1), q(0, 2), left]\r\nqreg q[3];", "in.qasm");
  CHECK(on(named, "X(q(1))*Y(q(0, 2))*Z(left)") == sum("X0 Y1 Z2"));
  CHECK(on(named, "cirq.Y(cirq.GridQubit(0, 2))*cirq.Z(cirq.NamedQubit('left'))") == sum("Y1 Z2"));
  CHECK(on(named, "Z1") == sum("Z1"));
  CHECK(refusal([&] { on(named, "Z(q(0))"); }).starts_with("o.txt:1: Cirq's qubit '0' is not in"));
  check_refused("Z(q(0, 2))", "1: Cirq's qubit '0,2' has no number");
}

TEST_CASE("a bare string is read only once its order is given") {
  CHECK(on(three_qubits, "IZX - 0.5*yii", string_order::first_is_0) == sum("Z1 X2 - 0.5 Y0"));
  CHECK(on(three_qubits, "IZX - 0.5*yii", string_order::last_is_0) == sum("Z1 X0 - 0.5 Y2"));
  std::string found = refusal([] { on(three_qubits, "IZX"); });
  CHECK(app_checks::has(found, "--order first-is-0"));
  CHECK(app_checks::has(found, "--order last-is-0"));
}

TEST_CASE("a string must be as wide as the circuit, or as its device") {
  check_refused("[('IZ', 1)]", "1: 'IZ' is for 2 qubits, but the circuit has 3");
  check_refused("[('IIIZ', 1)]", "1: 'IIIZ' is for 4 qubits, but the circuit has 3");
  check_refused("<SparseObservable with 0 terms on 2 qubits: 0.0>", "1: the SparseObservable is");
  circuit physical = read_qasm("OPENQASM 3; h $1;", "in.qasm");
  CHECK(on(physical, "[('IIZI', 1)]") == sum("Z1"));
  CHECK(refusal([&] { on(physical, "[('ZIII', 1)]"); }).starts_with("o.txt:1: Z3 is out of range"));
}

TEST_CASE("a printed observable that is not Hermitian or not whole is refused by name") {
  check_refused("1 [Z0] +\n0.5j [X0]", "2: the coefficient (0+0.5j) has an imaginary part");
  check_refused("[('IIZ', (1-1e-09j))]", "1: the coefficient (1-1e-09j) has an imaginary part");
  check_refused("(1j*cirq.X(cirq.LineQubit(0)))", "1: the coefficient (0+1j) has an imaginary");
  check_refused("Pauli('-iIIX')", "1: '-iIIX' has an imaginary phase");
  check_refused("SparsePauliOp(['IIZ', 'IZI', 'ZII'],\ncoeffs=[1.+0.j, ..., 2.+0.j])",
                "2: NumPy has left out coefficients");
  check_refused("Pauli('XX...')", "1: the string has been cut short");
  check_refused("SparsePauliOp(['IIZ'], coeffs=[ParameterExpression(1.0*a)])",
                "1: a coefficient is a 'ParameterExpression'");
  check_refused("SparsePauliOp(['IIZ', 'IZI'], coeffs=[1])", "1: the strings number 2, but");
  check_refused("[('XZ', [0], 1)]", "1: 'XZ' is given 1 qubit");
  check_refused("[('IQZ', 1)]", "1: 'Q' is none of I X Y Z");
  check_refused("<SparseObservable with 2 terms on 3 qubits: (1+0j)(Z_0)>", "1: expected '+'");
  check_refused("[('IIZ', 1)] + Z0", "1: expected the end of the observable");
  check_refused("[]", "1: '[]' is 0 in Qiskit and the identity in OpenFermion");
}

TEST_CASE("an observable of too many terms or projectors is refused") {
  lexer input{"", "sum", text_origin::option};
  term_collector terms{input, three_qubits, 2};
  terms.end_term(1);
  terms.end_term(1);
  CHECK(refusal([&] { terms.end_term(1); }) ==
        "sum: the observable has more than 2 terms, the limit");
  for (int qubits : {23, 64, 1024})
    CHECK(refusal([&] {
            on({qubits, {}}, fmt::format("[('{}', 1)]", std::string(qubits, '0')));
          }) == "o.txt:1: the projectors expand to more than 4194304 terms, the limit");
}

TEST_CASE("a long sum with 17 digits is read back exactly, and in order") {
  std::mt19937 random{1};
  observable terms = fixtures::random_observable(6, 500, random);
  std::string text = "# an operator\n";
  for (observable_term& each : terms) {
    // Half of the terms differ only after many equal factors.
    bool is_long = random() % 2 == 0;
    for (factor& part : each.factors)
      part.qubit += 1018;
    for (qubit_index qubit = 20; is_long && qubit-- > 0;)
      each.factors.insert(each.factors.begin(), {qubit, axis::y});
    each.coefficient = std::ldexp(each.coefficient, -static_cast<int>(random() % 1050));
    text += fmt::format("{} {:.17g}", each.coefficient < 0 ? '-' : '+', std::abs(each.coefficient));
    for (auto [qubit, matrix] : each.factors)
      text += fmt::format(" {}{}", "IXZY"[static_cast<int>(matrix)], qubit);
    text += '\n';
  }
  std::ranges::sort(terms, {}, &observable_term::factors);
  CHECK(sum(text) == terms);
}

constexpr bloch_vector zero{0, 0, 1};
constexpr bloch_vector one{0, 0, -1};
constexpr bloch_vector plus{1, 0, 0};

TEST_CASE("the qubits that start in 1 are a list of numbers and ranges") {
  for (const char* text : {"0,2-3", "3 0 2", "[0, 2, 3]", "2 - 3, 0,"})
    CHECK(read_ones(text, 5) == product_state{one, zero, one, one, zero});
  CHECK(read_ones("[]", 1) == product_state{zero});
}

TEST_CASE("a product state is given for all qubits, or by qubit and range") {
  CHECK(read_state("+", 2) == product_state{plus, plus});
  CHECK(read_state("1", 2) == product_state{one, one});
  CHECK(read_state("0:- 1:r, 2:l; 4:(pi/2, 0)", 5) ==
        product_state{{-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, zero, plus});
  CHECK(read_state("1,2-3:+", 4) == product_state{zero, plus, plus, plus});
  CHECK(read_state("1 2-3:+ 0:0", 4) == product_state{zero, one, plus, plus});
  bloch_vector tilted = read_state("(pi/3, pi/6)", 1).at(0);
  CHECK(tilted.x == fixtures::near(0.75));
  CHECK(tilted.y == fixtures::near(std::sqrt(3) / 4));
  CHECK(tilted.z == fixtures::near(0.5));
}

TEST_CASE("a state may come from a file, whose errors give the line") {
  support::scratch_folder folder;
  CHECK(read_state("@" + folder.write("good", "# start\r\n0: +\r\n1: 1\r\n"), 2) ==
        product_state{plus, one});
  std::string path = folder.write("bad", "0\n2\n");
  CHECK(refusal([&] { read_ones("@" + path, 2); }) ==
        path + ":2: qubit 2 is out of range: the circuit's qubits are 0 to 1");
  CHECK(refusal([] { read_state("@", 2); }) == "--state: expected a file's name after '@'");
}

TEST_CASE("a malformed or ambiguous state is refused with its cause") {
  auto ones = [](const char* text) { return refusal([&] { read_ones(text, 200); }); };
  auto state = [](const std::string& text) { return refusal([&] { read_state(text, 4); }); };
  CHECK(ones("").starts_with("--ones: expected a qubit's number"));
  CHECK(ones("0101").starts_with("--ones: '0101' looks like a string of bits"));
  CHECK(ones("3-1") == "--ones: the range 3-1 runs backwards");
  CHECK(ones("1-3,2") == "--ones: qubit 2 is listed twice");
  for (const char* text : {"0101", "+-", "0,1,0,1", "rl"})
    CHECK(state(text).starts_with("--state: expected one state for all qubits, or states with"));
  CHECK(state("0:x").starts_with("--state: expected one of the states 0 1 + - r l"));
  CHECK(state("(1/0,0)") == "--state: the value is not a finite number");
  std::string endless = "(";
  for (int count = 0; count < 50'000; ++count)
    endless += "1+";
  CHECK(state(endless) == "--state: the state has more than 100000 tokens, the limit");
}

TEST_CASE("a file's limit can be raised, but not for what is not text") {
  support::scratch_folder folder;
  std::string path = folder.write("long", std::string((1 << 20) + 1, ' '));
  CHECK(refusal([&] { read_text_file(path, 1 << 20); }).ends_with("over the limit of 1 MiB"));
  CHECK(refusal([] { read_text_file("/dev/zero", limits::observable_bytes); }) ==
        "/dev/zero: the file is not text");
}

} // namespace
} // namespace pauli_notation
