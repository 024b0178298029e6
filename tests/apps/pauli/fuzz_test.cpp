#include "fixtures.hpp"

#include "apps/common/mutation.hpp"
#include "circuit/standard_gates.hpp"
#include "input/observable_reader.hpp"
#include "input/qasm_reader.hpp"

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
    std::span qubits = std::span{each.qubits}.first(each.kind->qubits);
    std::ranges::sort(qubits);
    REQUIRE(qubits.back() < found.qubits);
    REQUIRE((std::ranges::adjacent_find(qubits) == qubits.end()));
    REQUIRE(std::ranges::all_of(each.parameters, [](double x) { return std::isfinite(x); }));
  }
}

TEST_CASE("a damaged circuit is either refused by name or is a sound circuit") {
  words samples{"OPENQASM 2.0;\ninclude \"qelib1.inc\";\n"
                "gate g(t) a, b { cx a, b; rz(-t / 2^sin(1e1)) b; }\nopaque o a;\nqreg q[2];\n"
                "qreg r[2];\ncreg c[2];\ng(pi) q, r[1];\nbarrier q;\nmeasure q[1] -> c[0];\n",
                "qreg q[5]; creg c[5]; gate h a { u2(0, pi) a; } gate k(x, y) a, b, c { h a; "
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
         for (const observable_term& term : read_observable(text, "o.txt", text_origin::file, 4)) {
           REQUIRE(std::isfinite(term.coefficient));
           int previous = -1;
           for (auto [qubit, matrix] : term.factors) {
             REQUIRE((qubit > previous && qubit < 4 && matrix != axis::identity));
             previous = qubit;
           }
         }
       });
}

} // namespace
} // namespace pauli_fuzz
