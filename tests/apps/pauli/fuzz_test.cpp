#include "fixtures.hpp"

#include "apps/common/mutation.hpp"
#include "circuit/standard_gates.hpp"
#include "input/observable_reader.hpp"
#include "input/qasm_reader.hpp"
#include "input/state_reader.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace pauli_fuzz {
namespace {

using namespace pauli;
using namespace app_checks;

const words common_tokens{"0",     "1",      "4",  "1024",     "9223372036854775807",
                          "1e308", "1e-320", ".",  "-",        "+",
                          "*",     " ",      "\n", "\r",       "//",
                          "/*",    "*/",     "#",  "\xc2\xa0", "\xe2\x88\x92",
                          "_"};

void check_sound(const circuit& found) {
  REQUIRE(found.qubits >= 1);
  REQUIRE(found.qubits <= max_qubits);
  for (gate each : found.gates) {
    std::span qubits = std::span{each.qubits}.first(qubits_of(each).size());
    std::ranges::sort(qubits);
    REQUIRE(qubits.back() < found.qubits);
    REQUIRE((std::ranges::adjacent_find(qubits) == qubits.end()));
    REQUIRE(std::ranges::all_of(each.parameters, [](double x) { return std::isfinite(x); }));
    rotation_list turns;
    lower(each, turns);
    REQUIRE(turns.rotations().size() <= max_gate_rotations);
    for (const rotation& turn : turns.rotations())
      REQUIRE(std::isfinite(turn.angle));
  }
}

void check_sound(const observable& found) {
  for (const observable_term& term : found) {
    REQUIRE(std::isfinite(term.coefficient));
    int previous = -1;
    for (auto [qubit, matrix] : term.factors) {
      REQUIRE((qubit > previous && qubit < 4 && matrix != axis::identity));
      previous = qubit;
    }
  }
}

void check_sound(const product_state& found) {
  REQUIRE(found.size() == 12);
  for (auto [x, y, z] : found)
    REQUIRE(std::hypot(x, y, z) == fixtures::near(1));
}

TEST_CASE("a damaged circuit is either refused by name or is a sound circuit") {
  words samples{
      "OPENQASM 2.0;\ninclude \"qelib1.inc\";\n"
      "gate g(t) a, b { cx a, b; rz(-t / 2^sin(1e1)) b; }\nopaque o a;\nqreg q[2];\n"
      "qreg r[2];\ncreg c[2];\ng(pi) q, r[1];\nbarrier q;\nmeasure q[1] -> c[0];\n",
      "qreg q[5]; creg c[5]; gate h a { u2(0, pi) a; } gate k(x, y) a, b, c { reset c; h a; "
      "barrier a, b; ccx a, b, c; u3(x, y, ln(x)) c; } k(1, 2) q[0], q[4], q[2]; h q; "
      "c4x q[0], q[1], q[2], q[3], q[4]; measure q -> c;"};
  words tokens{"(",     ")",       "[",          "]",    "{",        "}",    ",",        ";",
               "^",     "/",       "\"",         "->",   "q",        "a",    "pi",       "sqrt(",
               "gate ", "opaque ", "qreg z[0];", "h q;", "cx q, z;", "h z;", "measure ", "k(1,2) "};
  fuzz(samples, tokens + common_tokens, "in.qasm",
       [](const std::string& text) { check_sound(read_qasm(text, "in.qasm")); });
}

TEST_CASE("a damaged observable is either refused by name or is a sound sum") {
  words samples{"0.5 Z0 Z1 - 0.25 X2", "# H\n-1e-3*x_0*Y3\n+ I\n- .5 Z1X2 I3 // last\n"};
  fuzz(samples, words{"X", "y", "Z3", "I", "e", "+ Z0"} + common_tokens, "o.txt",
       [](const std::string& text) {
         check_sound(read_observable(text, "o.txt", text_origin::file, 4));
       });
}

TEST_CASE("damaged OpenQASM 3 is either refused by name or is a sound circuit") {
  words samples{"OPENQASM 3.0;\ninclude \"stdgates.inc\";\nconst int n = 4;\nqubit[n] q;\n"
                "gate rzz(t) a, b { cx a, b; rz(t) b; cx a, b; }\nbit[4] c;\nreset q[0:1];\n"
                "ctrl @ rzz(\u03c0/2) q[0], q[-1], q[1];\nlet a = q[{1, 2}] ++ q[3];\n"
                "inv @ h a;\nc = measure q;\n",
                "OPENQASM 3;\ngate g(t) a, b { gphase(t); negctrl @ pow(t) @ v a, b; }\n"
                "#pragma braket verbatim\nbox{\npow(0.5) @ g(0.3) $0, $3;\n}\ndelay[4ns] $1;\n"
                "#pragma braket unitary([[0, 1.0im], [0.6 - 0.8im, 0]]) $2\n"
                "ctrl(2) @ pow(-2) @ g(1) $0, $1, $2, $4;\nbit b = measure $0;\n"};
  words tokens{"(",        ")",        "[",          "]",          "{",        "}",    ",",
               ";",        ":",        "=",          "@",          "$",        "$5",   "q",
               "inv @ ",   "ctrl @ ",  "pow(.1) @ ", "qubit z;",   "box {",    "let ", "reset ",
               "measure ", "#pragma ", "const ",     "gphase(1);", "\xce\xb8", "\xce"};
  fuzz(samples, tokens + common_tokens, "in.qasm",
       [](const std::string& text) { check_sound(read_qasm(text, "in.qasm")); });
}

TEST_CASE("a damaged observable of another tool is either refused by name or is a sound sum") {
  words samples{"SparsePauliOp(['IZXI', 'YIII'],\n coeffs=[ 5.e-01+0.j, -1.+0.j])",
                "[('XZ', [0, 3], np.complex128(0.5+0j)), ('I+0l', (2+0j))]",
                "<SparseObservable with 2 terms on 4 qubits: (0.5+-0j)(Z_3 +_1 0_0) + (1+0j)()>",
                "-2 [] +\n(0.5+0j) [X0 Z1] + 0.500*X(q(0, 1))*Z(a) - 2 IXYZ",
                "cirq.PauliSum(cirq.LinearDict({frozenset({(cirq.LineQubit(0), cirq.X)}): 1}))",
                "(-cirq.X(cirq.NamedQubit('a'))) + cirq.DensePauliString('XIZI', coefficient=1)"};
  words tokens{"(", ")", "[", "]", "'", "''", ",", "j", "X", "_0", "...", "np.", "cirq.", ">"};
  circuit target{.qubits = 4, .gates = {}, .cirq_names = {"0", "0,1", "a", "b"}};
  fuzz(samples, tokens + common_tokens, "o.txt", [&](const std::string& text) {
    check_sound(read_observable(text, "o.txt", text_origin::file, target, string_order::last_is_0));
  });
}

// The blank keeps a damaged text from naming a file.
TEST_CASE("a damaged state is either refused by name or is a sound state") {
  words tokens = words{",", ":", "(", ")", "[", "]", "r", "pi", "11"} + common_tokens;
  fuzz({"1,3,8-11", "[0, 2]"}, tokens, "--ones",
       [](const std::string& text) { check_sound(read_ones(" " + text, 12)); });
  fuzz({"+", "0-3:+ 7:1 8:(pi/3,0)", "l 1,5:-"}, tokens, "--state",
       [](const std::string& text) { check_sound(read_state(" " + text, 12)); });
}

} // namespace
} // namespace pauli_fuzz
