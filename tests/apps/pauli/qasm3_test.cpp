#include "dense.hpp"
#include "fixtures.hpp"

#include "circuit/standard_gates.hpp"
#include "input/observable_reader.hpp"
#include "input/qasm_reader.hpp"
#include "input/reset_check.hpp"
#include "input/state_reader.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <complex>
#include <numbers>

namespace pauli_qasm3 {
namespace {

using namespace pauli;
using fixtures::refusal;
using std::numbers::pi;

circuit parse(const std::string& text) {
  return read_qasm(text, "in.qasm");
}

/// `statements` starts on line 2, after the registers q[8] and c[8].
circuit version_3(const std::string& statements) {
  return parse("OPENQASM 3; qubit[8] q; bit[8] c;\n" + statements);
}

void check_same_gates(const std::string& statements, const std::string& in_version_2) {
  INFO(statements);
  CHECK(version_3(statements) == parse("qreg q[8];" + in_version_2));
}

void check_refused(const std::string& statements, const char* message) {
  std::string found = refusal([&] { version_3(statements); });
  INFO(statements, " gave ", found);
  CHECK(found.starts_with(fmt::format("in.qasm:{}", message)));
}

std::string names_in(const circuit& source) {
  std::string names;
  for (const gate& each : source.gates)
    names.append(names.empty() ? "" : " ").append(name_of(each));
  return names;
}

dense::state some_state() {
  std::mt19937 random{1};
  std::normal_distribution normal;
  dense::state amplitudes(256);
  for (std::complex<double>& each : amplitudes)
    each = {normal(random), normal(random)};
  return amplitudes;
}

/// Applies the rotations that the engine would see.
dense::state state_after(const std::string& statements) {
  dense::state amplitudes = some_state();
  for (const gate& each : version_3(statements).gates) {
    rotation_list turns;
    lower(each, turns);
    REQUIRE(turns.rotations().size() <= max_gate_rotations);
    for (const rotation& turn : turns.rotations()) {
      dense::state product = amplitudes;
      for (std::size_t operand = 0; operand < qubits_of(each).size(); ++operand) {
        constexpr std::array names{"id", "x", "z", "y"};
        if (axis matrix = turn.axes[operand]; matrix != axis::identity)
          dense::apply(
              {find_standard_gate(names[static_cast<int>(matrix)]), {}, {each.qubits[operand]}},
              product);
      }
      for (std::size_t index = 0; index < amplitudes.size(); ++index)
        amplitudes[index] = std::cos(turn.angle / 2) * amplitudes[index] +
                            std::complex{0.0, -std::sin(turn.angle / 2)} * product[index];
    }
  }
  return amplitudes;
}

/// The largest difference that no global phase explains.
double distance(const dense::state& left, const dense::state& right) {
  std::complex<double> phase = left[0] / right[0];
  double largest = 0;
  for (std::size_t index = 0; index < left.size(); ++index)
    largest = std::max(largest, std::abs(left[index] - phase * right[index]));
  return largest;
}

void check_same_effect(const std::string& left, const std::string& right) {
  INFO(left, " against ", right);
  CHECK(distance(state_after(left), state_after(right)) < 1e-11);
}

/// Applies the matrix of `applied` where the qubits in `mask` have the bits of `values`.
dense::state controlled(const gate& applied, std::size_t mask, std::size_t values) {
  dense::state before = some_state();
  dense::state after = before;
  dense::apply(applied, after);
  for (std::size_t index = 0; index < after.size(); ++index)
    if ((index & mask) != values)
      after[index] = before[index];
  return after;
}

/// A statement on `controls`, and then on the qubits 0, 1, ...
std::string call_of(const gate_kind& kind, std::string controls = "") {
  std::string parameters{std::string_view{"0.7, -1.9, 2.3, 0.4"}.substr(
      0, std::array{0, 3, 9, 14, 19}[kind.parameters])};
  for (int qubit = 0; qubit < kind.qubits; ++qubit)
    controls += fmt::format("{}q[{}]", qubit > 0 ? ", " : "", qubit);
  return fmt::format("{}({}) {};", kind.name, parameters, controls);
}

double value_of(const circuit& source, std::string_view measured) {
  return fixtures::simulate(source, read_observable(measured, "sum", text_origin::option, source))
      .expectation;
}

// Each program below is its tool's export, and each value is from that tool's simulator.
constexpr std::string_view measured_sum = "[('XYZ', 1), ('ZIX', 0.5), ('IYY', -0.25), ('ZZI', 2)]";

constexpr const char* from_qiskit = R"(OPENQASM 3.0;
include "stdgates.inc";
gate rzz(p0) _gate_q_0, _gate_q_1 {
  cx _gate_q_0, _gate_q_1;
  rz(p0) _gate_q_1;
  cx _gate_q_0, _gate_q_1;
}
gate sxdg _gate_q_0 {
  s _gate_q_0;
  h _gate_q_0;
  s _gate_q_0;
}
gate rxx(p0) _gate_q_0, _gate_q_1 {
  h _gate_q_0;
  h _gate_q_1;
  cx _gate_q_0, _gate_q_1;
  rz(p0) _gate_q_1;
  cx _gate_q_0, _gate_q_1;
  h _gate_q_1;
  h _gate_q_0;
}
gate ryy(p0) _gate_q_0, _gate_q_1 {
  sxdg _gate_q_0;
  sxdg _gate_q_1;
  cx _gate_q_0, _gate_q_1;
  rz(p0) _gate_q_1;
  cx _gate_q_0, _gate_q_1;
  sx _gate_q_0;
  sx _gate_q_1;
}
gate cs _gate_q_0, _gate_q_1 {
  t _gate_q_0;
  cx _gate_q_0, _gate_q_1;
  tdg _gate_q_1;
  cx _gate_q_0, _gate_q_1;
  t _gate_q_1;
}
gate csx _gate_q_0, _gate_q_1 {
  h _gate_q_1;
  cs _gate_q_0, _gate_q_1;
  h _gate_q_1;
}
bit[3] meas;
qubit[3] q;
h q[0];
h q[1];
ry(0.4) q[2];
rzz(0.3) q[0], q[1];
sxdg q[2];
rxx(0.7) q[1], q[2];
ryy(1.1) q[0], q[2];
csx q[2], q[0];
U(0.1, 0.2, 0.3) q[1];
rzz(-0.9) q[2], q[1];
barrier q[0], q[1], q[2];
meas[0] = measure q[0];
meas[1] = measure q[1];
meas[2] = measure q[2];
)";

constexpr const char* from_qiskit_in_version_2 = R"(OPENQASM 2.0;
include "qelib1.inc";
gate ryy(param0) q0,q1 { sxdg q0; sxdg q1; cx q0,q1; rz(param0) q1; cx q0,q1; sx q0; sx q1; }
qreg q[3];
creg meas[3];
h q[0];
h q[1];
ry(0.4) q[2];
rzz(0.3) q[0],q[1];
sxdg q[2];
rxx(0.7) q[1],q[2];
ryy(1.1) q[0],q[2];
csx q[2],q[0];
u(0.1,0.2,0.3) q[1];
rzz(-0.9) q[2],q[1];
barrier q[0],q[1],q[2];
measure q[0] -> meas[0];
measure q[1] -> meas[1];
measure q[2] -> meas[2];
)";

constexpr const char* from_cirq = R"(// Generated from Cirq v1.7.0

OPENQASM 3.0;
include "stdgates.inc";


// Qubits: [q(0, 0), q(0, 1), q(0, 2)]
qubit[3] q;
bit[3] m_m;


h q[0];
rx(pi*0.3) q[1];
reset q[2];
cx q[0],q[1];
sxdg q[2];
cz q[1],q[2];
ry(pi*0.2) q[0];

// Gate: cirq.MeasurementGate(3, cirq.MeasurementKey(name='m'), ())
m_m[0] = measure q[0];
m_m[1] = measure q[1];
m_m[2] = measure q[2];
)";

constexpr const char* from_braket = R"(OPENQASM 3.0;
bit[3] b;
qubit[3] q;
h q[0];
h q[1];
h q[2];
ccnot q[0], q[2], q[1];
ctrl @ cnot q[0], q[1], q[2];
ctrl @ cphaseshift(0.1) q[2], q[0], q[1];
pow(0.3) @ ctrl @ cphaseshift00(2.7) q[1], q[2], q[0];
negctrl @ cphaseshift01(-2.1) q[1], q[0], q[2];
negctrl @ cphaseshift10(2.7) q[1], q[0], q[2];
cswap q[2], q[0], q[1];
pow(0.3) @ negctrl @ cv q[2], q[1], q[0];
negctrl @ cy q[2], q[0], q[1];
ctrl @ cz q[1], q[2], q[0];
negctrl @ ecr q[0], q[2], q[1];
negctrl @ gpi(-1.1) q[2], q[1];
negctrl @ gpi2(-0.5) q[1], q[0];
h q[2];
ctrl @ i q[0], q[2];
negctrl @ iswap q[2], q[1], q[0];
inv @ negctrl @ ms(2.0, -0.5, 0.3) q[0], q[2], q[1];
negctrl @ prx(-2.8, 1.5) q[2], q[0];
ctrl @ pswap(0.2) q[0], q[2], q[1];
inv @ negctrl @ phaseshift(-1.0) q[0], q[2];
rx(1.7) q[2];
inv @ ry(-1.2) q[1];
ctrl @ rz(-0.3) q[2], q[1];
negctrl @ s q[1], q[0];
inv @ negctrl @ si q[0], q[2];
negctrl @ swap q[2], q[1], q[0];
negctrl @ t q[0], q[1];
ctrl @ ti q[2], q[0];
pow(0.3) @ negctrl @ U(-2.2, -0.6, -1.8) q[2], q[0];
pow(0.3) @ v q[1];
negctrl @ vi q[2], q[1];
ctrl @ x q[2], q[1];
inv @ negctrl @ xx(-1.4) q[2], q[1], q[0];
negctrl @ xy(1.5) q[2], q[1], q[0];
pow(0.3) @ ctrl @ y q[2], q[0];
ctrl @ yy(-1.3) q[0], q[2], q[1];
pow(0.3) @ ctrl @ z q[0], q[2];
ctrl @ zz(-0.1) q[0], q[2], q[1];
#pragma braket unitary([[0, 0.6, 0.8im, 0], [1.0, 0, 0, 0], [0, 0.8im, 0.6, 0], [0, 0, 0, -1.0im]]) q[2], q[0]
b[0] = measure q[0];
b[1] = measure q[1];
b[2] = measure q[2];
)";

TEST_CASE("the OpenQASM 3 of Qiskit, Cirq and Braket gives what their simulators give") {
  CHECK(value_of(parse(from_qiskit), measured_sum) == fixtures::near(0.3049944936854473));
  CHECK(value_of(parse(from_braket), measured_sum) == fixtures::near(0.17899312568783038));
  CHECK(value_of(parse(from_cirq),
                 "0.500*X(q(0, 0))*Z(q(0, 1))-2.000*Z(q(0, 0))*Z(q(0, 1))*Y(q(0, 2))") ==
        fixtures::near(0.17274575140626325));
}

TEST_CASE("both of Qiskit's versions of a circuit have the same gates") {
  circuit second = parse(from_qiskit_in_version_2);
  for (gate& each : second.gates)
    if (name_of(each) == "u")
      each.kind = find_standard_gate("U");
  CHECK(parse(from_qiskit) == second);
}

TEST_CASE("a definition counts as a standard gate only where it is that gate") {
  std::string fixed = "gate rzz_12(t) a, b { cx a, b; rz(0.5) b; cx a, b; }";
  CHECK(names_in(version_3(fixed + "rzz_12(0.5) q[0], q[1]; rzz_12(0.6) q[0], q[1];")) ==
        "rzz cx rz cx");
  CHECK(names_in(version_3("gate sx a { h a; } sx q[0];")) == "h");
  CHECK(names_in(version_3("gate rzz a { x a; } rzz q[0];")) == "x");
  CHECK(names_in(parse("OPENQASM 2.0; qreg q[2];" + fixed + "rzz_12(0.5) q[0], q[1];")) ==
        "cx rz cx");
  check_same_effect("gate rz(t) a { p(t) a; } ctrl @ rz(1) q[0], q[1];", "cp(1) q[0], q[1];");
}

TEST_CASE("declarations, constants, ranges and aliases of OpenQASM 3") {
  check_same_gates("const int n = 2 * 2; const float[64] \u03b8 = \u03c0 / n; rx(\u03b8) q[n - 1];"
                   "angle turn = -tau / 4; gate g a { rz(turn) a; } g q[-1];",
                   "rx(pi / 4) q[3]; rz(3 * pi / 2) q[7];");
  check_same_gates("h q[1:2]; x q[7:-3:1]; cx q[{5, 0}], q[6:]; z q[:0];",
                   "h q[1]; h q[2]; x q[7]; x q[4]; x q[1]; cx q[5], q[6]; cx q[0], q[7]; z q[0];");
  check_same_gates("let a = q[2:3] ++ q[0]; let b = {a[1], q[5]}; let d = c[0:1]; h a; x b[0];"
                   "d = measure b;",
                   "h q[2]; h q[3]; h q[0]; x q[3];");
  check_same_gates("stretch s;\n@tool.hint \u201cx\u201d\nbox[1\u00b5s] { box { h q[0]; } }\n"
                   "#pragma other /*\npragma braket result probability all\ndelay[2 * s] q[1];",
                   "h q[0]; delay(0) q[1];");
  CHECK(parse("qubit a; qubit[2] b; qreg d[1]; cx a, b; x d;") ==
        parse("qreg q[4]; cx q[0], q[1]; cx q[0], q[2]; x q[3];"));
}

TEST_CASE("every form of a final measurement is left out") {
  check_same_gates("x q[0]; c = measure q; c[1] = measure q[0]; measure q -> c; measure q[3];"
                   "bit[2] d = measure q[0:1]; output bit x; x = measure q[2]; bit[2] e = \"01\";"
                   "delay[8dt] q; barrier;",
                   "x q[0];");
}

TEST_CASE("physical qubits keep their numbers") {
  circuit found = parse("OPENQASM 3.0;\n#pragma braket verbatim\nbox{\ncz $4, $1;\n}\n"
                        "bit b; b = measure $5;");
  CHECK(found == parse("qreg q[6]; cz q[4], q[1];"));
  CHECK(found.is_physical);
  CHECK(parse("h $0;").qubits == 1);
  check_refused("h $0;", "2: a circuit cannot have both declared qubits and physical ones");
  CHECK(refusal([] { parse("h $1024;"); }).ends_with("more than 1024 qubits, the limit"));
}

TEST_CASE("a controlled standard gate acts as its matrix does, global phase included") {
  for (const gate_kind& kind : standard_gates()) {
    INFO(std::string{kind.name});
    gate plain = version_3(call_of(kind)).gates.at(0);
    CHECK(distance(state_after("ctrl @ " + call_of(kind, "q[7], ")), controlled(plain, 128, 128)) <
          1e-11);
    CHECK(distance(state_after("negctrl @ ctrl @ " + call_of(kind, "q[7], q[6], ")),
                   controlled(plain, 192, 64)) < 1e-11);
  }
}

TEST_CASE("a gate with more controls than fit one gate is split") {
  for (const char* name : {"x", "ry"}) {
    const gate_kind& kind = *find_standard_gate(name);
    std::string controls = "q[1], q[2], q[3], q[4], q[5], q[6], ";
    CHECK(distance(state_after("ctrl(4) @ negctrl(2) @ " + call_of(kind, controls)),
                   controlled(version_3(call_of(kind)).gates.at(0), 126, 30)) < 1e-11);
  }
}

TEST_CASE("inverses and powers of every standard gate multiply as they should") {
  for (const gate_kind& kind : standard_gates()) {
    if (kind.qubits > 3)
      continue;
    std::string once = "negctrl @ " + call_of(kind, "q[7], ");
    check_same_effect(fmt::format("{0} inv @ {0}", once), "");
    check_same_effect("pow(2) @ " + once, once + once);
    check_same_effect(fmt::format("pow(0.3) @ {0} pow(0.7) @ {0}", once), once);
  }
}

TEST_CASE("a fractional power is the principal one, and modifiers apply from the inside") {
  check_same_effect("ctrl @ pow(1/2) @ x q[0], q[1];", "csx q[0], q[1];");
  check_same_effect("pow(0.5) @ inv @ z q[0];", "s q[0];");
  check_same_effect("inv @ pow(0.5) @ z q[0];", "sdg q[0];");
  check_same_effect("pow(0.5) @ p(3 * pi / 2) q[0];", "tdg q[0];");
  check_same_effect("pow(0.5) @ pow(2) @ x q[0];", "");
  check_same_effect("pow(1000001) @ h q[0];", "h q[0];");
  check_same_effect("gphase(1); ctrl @ pow(0.5) @ gphase(0.6) q[2];", "p(0.3) q[2];");
}

TEST_CASE("modifiers apply to defined gates, and to the phases in them") {
  std::string defined = "gate f(t) a { gphase(t); ry(t) a; } gate none { gphase(0.2); }"
                        "gate g(t) a, b { f(t) b; ctrl @ pow(t) @ h b, a; none; s a; }";
  std::string once = "ctrl @ g(0.8) q[2], q[0], q[1];";
  check_same_effect(defined + once,
                    "p(1) q[2]; cry(0.8) q[2], q[1]; ctrl(2) @ pow(0.8) @ h q[2], q[1], q[0];"
                    "cp(pi / 2) q[2], q[0];");
  check_same_effect(fmt::format("{0} pow(2) @ {1} inv @ {1}", defined, once), defined + once);
  check_same_effect(fmt::format("{0} pow(-0.25) @ {1} pow(1.25) @ {1}", defined, once),
                    defined + once);
  check_same_effect(defined + "pow(0) @ " + once, "");
}

TEST_CASE("a modified gate stays one gate, named with a c for each control") {
  check_same_gates("ctrl @ x q[0], q[1]; ctrl @ cx q[2], q[0], q[1]; inv @ inv @ t q[0];",
                   "cx q[0], q[1]; ccx q[2], q[0], q[1]; t q[0];");
  CHECK(names_in(version_3("inv @ s q[0]; negctrl @ x q[0], q[1]; pow(0.1) @ ecr q[0], q[1];"
                           "ctrl(4) @ U(1, 2, 3) q[0], q[1], q[2], q[3], q[4]; gphase(1);"
                           "gate g a { h a; t a; } pow(0.5) @ g q[0]; inv @ g q[0];")) ==
        "s cx ecr ccccU g t h");
}

TEST_CASE("a modified Clifford gate leaves a single term") {
  circuit source = version_3("pow(0.5) @ x q[0]; negctrl @ y q[0], q[1]; pow(3) @ h q[1];"
                             "ctrl @ U(pi, 0, pi) q[1], q[2]; pow(-7) @ iswap q[2], q[0];");
  CHECK(fixtures::simulate(source, fixtures::sum("X0 Y1 Z2")).peak_terms == 1);
}

TEST_CASE("an untouched qubit may be reset anywhere, in both versions") {
  check_same_gates("reset q; gate g a, b { h a; } g q[0], q[1]; id q[2]; barrier q;"
                   "c[3] = measure q[3]; reset q[1:3]; x q[3];",
                   "h q[0]; id q[2]; reset q[3]; x q[3];");
  check_refused("\nh q[1];\nreset q;",
                "4: cannot simulate 'reset' of q[1] after the gate on line 3");
}

TEST_CASE("a definition may reset an untouched qubit, as Qiskit's initialize does") {
  std::string defined = "gate initialize(t) a, b { reset a; ry(t) a; reset b; cx a, b; }\n";
  circuit found = parse("OPENQASM 2.0; qreg q[3];" + defined + "h q[0]; initialize(1) q[2], q[1];");
  CHECK(found == parse("qreg q[3]; h q[0]; ry(1) q[2]; cx q[2], q[1];"));
  REQUIRE(found.resets.size() == 2);
  CHECK(found.resets[0].gates_before == 2);
  check_refused(defined + "h q[4];\ninitialize(1) q[2], q[4];",
                "4: cannot simulate 'reset' of q[4] after the gate on line 3");
  check_refused(defined + "gate g a, b { initialize(1) a, b; } inv @ g q[0], q[1];",
                "3: 'g' holds a 'reset', so it takes no modifiers");
}

TEST_CASE("a reset is refused where the start, the noise or a repeat makes it matter") {
  experiment plain{version_3("h q[0]; id q[1];\nreset q[1]; reset q[2]; x q[2];")};
  auto verdict = [&](auto change) {
    experiment setup = plain;
    change(setup);
    return refusal([&] { check_resets(setup, "-"); });
  };
  auto with_noise = [&](const char* channel) {
    return verdict(
        [&](experiment& setup) { setup.noise = fixtures::noise_of({channel}, setup.step); });
  };
  CHECK(verdict([](experiment& setup) { setup.start = read_ones("0,3", 8); }) == "accepted");
  CHECK(verdict([](experiment& setup) {
          setup.start = read_ones("2", 8);
        }).starts_with("standard input:3: cannot simulate 'reset' of qubit 2: it would undo"));
  CHECK(verdict([](experiment& setup) {
          setup.repeats = 2;
        }).ends_with("qubit 2: with --repeat, the step before has acted on it"));
  CHECK(
      with_noise("depolarizing=0.1").ends_with("1: the noise of an earlier gate has acted on it"));
  CHECK(with_noise("amplitude-damping=0.1") == "accepted");
  CHECK(with_noise("pauli=0,0,0.1") == "accepted");
}

TEST_CASE("what needs classical control is refused by name") {
  for (std::string word : {"if", "while", "for", "switch", "def", "extern", "defcal", "cal",
                           "array", "bool", "input", "measure_ff"}) {
    std::string found = refusal([&] { version_3(word + " (c) { x q[0]; }"); });
    INFO(found);
    CHECK(found.starts_with("in.qasm:2: cannot simulate"));
    CHECK(app_checks::has(found, "'" + word + "'"));
  }
  check_refused("input float[64] theta;",
                "2: cannot simulate the 'input' 'theta': it has no value");
  check_refused("int k = 0;\nk += 1;", "3: cannot simulate the variable 'k'");
  check_refused("c[0] = c[1];", "2: cannot simulate this assignment to 'c'");
  check_refused("gate g a { for int k in [0:1] { x a; } }", "2: cannot simulate 'for'");
  check_refused("c = measure q;\nh q[0];", "3: cannot simulate a gate on q[0] after its measure");
  check_refused("#pragma braket noise bit_flip(0.1) q[0]",
                "2: cannot simulate the noise pragma 'bit_flip'");
  check_refused("#pragma braket other", "2: cannot simulate Braket's pragma 'other'");
}

TEST_CASE("malformed OpenQASM 3 is refused with its line and cause") {
  check_refused("ctrl @ x q[0];", "2: 'x' with its controls acts on 2 qubits, not 1");
  check_refused("ctrl(0) @ x q[0];", "2: 0 cannot be a number of controls");
  check_refused("inv x q[0];", "2: expected '@' after 'inv', found 'x'");
  check_refused("pow(1/0) @ x q[0];", "2: the exponent of 'x' is not a number");
  check_refused("rx(2^2) q[0];", "2: '^' is not a power in OpenQASM 3");
  check_refused("h q[1/2];", "2: 0.5 cannot be an index");
  check_refused("h q[-9];", "2: q[-9] is out of range: the register has size 8");
  check_refused("h q[3:1];", "2: the range is empty");
  check_refused("qubit[-1] r;", "2: -1 cannot be the register's size");
  check_refused("const int n = 7 / 2;", "2: 3.5 cannot be the value of the int 'n'");
  check_refused("const float pi = 3;", "2: the constant 'pi' is already declared");
  check_refused("c = measure q[0];", "2: 'measure' is given 1 qubits for 8 bits");
  check_refused("box {\nh q;", "2: the box has no '}'");
  check_refused("\n#pragma braket unitary([[1, 0], [1, 1]]) q[0]", "3: the matrix is not unitary");
  check_refused("#pragma braket unitary([[1, 0]]) q[0]", "2: the matrix is not square");
  check_refused("#pragma braket unitary([[0, 1], [1, 0]]) q", "2: the matrix needs 1 qubit");
}

TEST_CASE("OpenQASM 2 keeps the words of version 3 free") {
  CHECK(names_in(parse(
            "gate inv qubit { x qubit; }\n#pragma braket noise\nqreg box[1]; inv box;")) == "x");
  CHECK(refusal([] { parse("OPENQASM 2.0; qreg q[1]; v q;"); }).ends_with("'v' is not defined"));
}

TEST_CASE("modifiers beyond a limit are refused before they are expanded") {
  check_refused("ctrl(9) @ negctrl(8) @ x q[0];", "2: a gate has more than 16 controls");
  check_refused("gate g a { h a; } pow(1e9) @ g q[0];", "2: the circuit expands to more than");
  check_refused("gate g a { } pow(1e15) @ pow(1e15) @ g q[0];", "2: expanding the circuit takes");
  check_refused("rx(1e16) q[0];", "2: parameter 1 of 'rx' is over 1e+15");
  check_refused("gate g a, b, c, d, e, f { } pow(0.5) @ g q[0], q[1], q[2], q[3], q[4], q[5];",
                "2: 'g' has more than 5 qubits");
  std::string wide = "qubit[21] r; ctrl(16) @ c4x r[0]";
  for (int qubit = 1; qubit < 21; ++qubit)
    wide += fmt::format(", r[{}]", qubit);
  check_refused(wide + ";", "2: expanding the circuit takes");
  std::string boxes;
  for (int depth = 0; depth <= 100; ++depth)
    boxes += "box {";
  check_refused(boxes, "2: boxes nest more than 100 deep");
  check_refused("qubit[1000] r; let a = r ++ r;", "2: the alias 'a' is larger than a register");
}

} // namespace
} // namespace pauli_qasm3
