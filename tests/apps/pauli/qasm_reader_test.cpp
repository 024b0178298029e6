#include "fixtures.hpp"

#include "circuit/kicked_ising.hpp"
#include "circuit/standard_gates.hpp"
#include "input/qasm_reader.hpp"
#include "input/text_file.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <numbers>

using namespace pauli;
using namespace fixtures;
using std::numbers::pi;

namespace {

circuit read(const std::string& text) {
  return read_qasm(text, "in.qasm");
}

/// `statements` starts on line 2, after the registers q[3], r[2] and c[3].
void check_circuit_refused(const std::string& statements, const char* message) {
  std::string found = refusal([&] { read("qreg q[3]; qreg r[2]; creg c[3];\n" + statements); });
  INFO(found);
  CHECK(found.starts_with(fmt::format("in.qasm:{}", message)));
}

gate make(const char* name, std::array<qubit_index, 5> qubits, gate_parameters values = {}) {
  return {find_standard_gate(name), values, qubits};
}

double value_of(const char* text) {
  return read(fmt::format("qreg q[1]; rz({}) q;", text)).gates.at(0).parameters[0];
}

std::string repeated(std::string_view text, int count) {
  std::string result;
  for (int index = 0; index < count; ++index)
    result += text;
  return result;
}

/// Defines g0 as `body`, and each gate up to g<depth> as `calls` uses of the one before.
std::string tower(const char* body, int depth, int calls) {
  std::string text = fmt::format("gate g0 a {{ {} }}", body);
  for (int level = 1; level <= depth; ++level)
    text += fmt::format("gate g{} a {{ {} }}", level,
                        repeated(fmt::format("g{} a;", level - 1), calls));
  return text + fmt::format("\ng{} q[0];", depth);
}

} // namespace

TEST_CASE("qubits are numbered across registers in the order declared") {
  CHECK(read("OPENQASM 2.0; include \"qelib1.inc\"; qreg b[2]; creg c[9]; qreg a[3];"
             "cx a[2], b[1];") == circuit{5, {make("cx", {4, 1})}});
}

TEST_CASE("a gate on whole registers is repeated for each of their qubits") {
  CHECK(
      read("qreg a[2]; qreg b[2]; qreg none[0]; cx a, b; cz b[1], a; h none;").gates ==
      std::vector{make("cx", {0, 2}), make("cx", {1, 3}), make("cz", {3, 0}), make("cz", {3, 1})});
}

TEST_CASE("definitions pass on their parameters and qubits, through several levels") {
  CHECK(read("gate inner(a, b) p, q { rx(a - b) q; barrier p, q; CX p, q; }"
             "gate outer(t) p, q { inner(2 * t, 1) q, p; U(t, 0, pi) p; }"
             "gate idle() p { } qreg q[2]; outer(3) q[0], q[1]; idle() q;")
            .gates ==
        std::vector{make("rx", {0}, {5}), make("CX", {1, 0}), make("U", {0}, {3, 0, pi})});
}

TEST_CASE("a program's own definition replaces a standard gate from there on") {
  CHECK(read("qreg q[1]; sx q; gate sx a { h a; } sx q; opaque delay(t) a; delay(9) q;").gates ==
        std::vector{make("sx", {0}), make("h", {0}), make("delay", {0}, {9})});
}

TEST_CASE("expressions follow the usual precedence") {
  CHECK(value_of("1 + 2 * 3 - 8 / 4 / 2") == 6);
  CHECK(value_of("-2^2") == -4);
  CHECK(value_of("2^3^2") == 512);
  CHECK(value_of("2^-1 * (1 - -3)") == 2);
  CHECK(value_of("pi*-0.5") == -pi / 2);
  CHECK(value_of("1.e1 + .5 + 25E-2 + 1e+2") == 110.75);
  CHECK(value_of("sqrt(16) + ln(exp(2)) + cos(pi) + sin(pi/2) + tan(pi/4)") == doctest::Approx{7});
  CHECK(value_of("asin(1) + acos(0) + atan(1)") == doctest::Approx{1.25 * pi});
}

TEST_CASE("comments, a byte-order mark and every kind of line end are passed over") {
  CHECK(
      read("\xef\xbb\xbf// caf\xc3\xa9\r\nOPENQASM 2.0;\r\nqreg\tq[1]; // x q;\rh /* x\n*/ q;;") ==
      circuit{1, {make("h", {0})}});
  check_circuit_refused("\r\n\r/*\n*/ nope q;", "5: the gate 'nope' is not defined");
}

TEST_CASE("barriers and final measurements are left out, while other qubits go on") {
  CHECK(read("qreg q[2]; creg c[2]; barrier q; measure q[0] -> c[1]; x q[1]; barrier q[0], q[1];"
             "measure q -> c;")
            .gates == std::vector{make("x", {1})});
}

TEST_CASE("what cannot be simulated is refused with its line and cause") {
  check_circuit_refused("h q[0]; reset q[0];", "2: cannot simulate 'reset'");
  check_circuit_refused("\nif (c == 1) x q[0];", "3: cannot simulate 'if'");
  check_circuit_refused("measure q -> c;\ncx r[0], q[2];",
                        "3: cannot simulate a gate on q[2] after its measurement on line 2");
  check_circuit_refused("opaque magic a; gate g a { magic a; }\ng q;",
                        "3: cannot simulate the opaque gate 'magic'");
  check_circuit_refused("include \"mine.inc\";", "2: cannot include 'mine.inc'");
  CHECK(refusal([] { read("OPENQASM 4.0;"); }) ==
        "in.qasm:1: this is OpenQASM 4, and only 2 and 3 can be read");
}

TEST_CASE("a malformed program is refused with its line and cause") {
  check_circuit_refused("h q[0]\nh q[1];", "2: expected ';' after ']', found 'h'");
  check_circuit_refused("h p[0];", "2: the register 'p' is not declared");
  check_circuit_refused("h c[0];", "2: 'c' is not a quantum register");
  check_circuit_refused("h q[3];", "2: q[3] is out of range: the register has size 3");
  check_circuit_refused("h q[1.5];", "2: expected an index after '[', found '1.5'");
  check_circuit_refused("h q[99999999999999999999];",
                        "2: the number '99999999999999999999' is out of");
  check_circuit_refused("cx q[0];", "2: 'cx' acts on 2 qubits, not 1");
  check_circuit_refused("cx q[1], q;", "2: 'cx' is given the qubit q[1] twice");
  check_circuit_refused("cx q, r;", "2: 'cx' is given whole registers of sizes 3 and 2");
  check_circuit_refused("rx q;", "2: 'rx' takes 1 parameter, not 0");
  check_circuit_refused("rx(theta) q;", "2: 'theta' is not a known value or function");
  check_circuit_refused("gate g(t) a { rx(1/t) a; }\ng(0) q;",
                        "3: parameter 1 of 'rx' is not a finite");
  check_circuit_refused("measure r -> c;", "2: 'measure' is given 2 qubits for 3 bits");
  check_circuit_refused("creg q[1];", "2: the register 'q' is already declared");
  check_circuit_refused("gate g a { g a; }", "2: the gate 'g' is not defined");
  check_circuit_refused("gate g a { } gate g a { }", "2: the gate 'g' is already defined");
  check_circuit_refused("gate g a, a { }", "2: the name 'a' is listed twice");
  check_circuit_refused("gate g a { h b; }", "2: 'b' is not a qubit of the gate being defined");
  check_circuit_refused("gate g a { cx a, a; }", "2: 'cx' is given the same qubit twice");
  check_circuit_refused("gate g a {\nh a;", "2: the body of 'g' has no '}'");
  check_circuit_refused("/* h q;", "2: this comment is never closed");
  check_circuit_refused("\x1b[2J", "2: expected a statement, found '\\x1b'");
  CHECK(refusal([] { read(""); }).starts_with("in.qasm:1: the circuit has no qubits"));
}

TEST_CASE("a program beyond a limit is refused before it is expanded") {
  CHECK(read("qreg q[1024];").qubits == 1024);
  check_circuit_refused("qreg big[1020];", "2: the circuit has more than 1024 qubits");
  check_circuit_refused(tower("x a;", 90, 2), "3: the circuit expands to more than 4000000 gates");
  check_circuit_refused(tower("", 90, 2),
                        "3: expanding the circuit takes more than 200000000 operations");
  CHECK(read("qreg q[1];" + tower("x a;", 99, 1)).gates.size() == 1);
  check_circuit_refused(tower("x a;", 100, 1), "2: gate definitions nest more than 100 deep");
  for (const char* opening : {"(", "-", "2^", "sin("})
    check_circuit_refused("rx(" + repeated(opening, 5000),
                          "2: the expression nests more than 100 deep");
  check_circuit_refused("rx(" + repeated("1+", 60'000),
                        "2: the statement has more than 100000 tokens");
}

TEST_CASE("the generated kicked Ising circuits are those of the reference files") {
  if (auto path = reference_file("circuits/kicked_ising_20_steps.qasm"))
    CHECK(read(read_text_file(*path)) == kicked_ising(20));
  if (auto path = reference_file("circuits/kicked_ising_5_steps.qasm"))
    CHECK(read(read_text_file(*path)) == kicked_ising(5, pi / 8));
}

TEST_CASE("a kicked Ising step has a gate for each qubit and each edge") {
  CHECK(kicked_ising(1).gates.size() == 127 + 144);
}
