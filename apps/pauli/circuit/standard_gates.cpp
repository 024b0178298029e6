#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <array>
#include <numbers>

namespace pauli {

namespace {

using std::numbers::pi;
using list = rotation_list&;
using values = const gate_parameters&;

void nothing(list /*out*/, values /*unused*/) {}

void phase_shift(list out, values v) {
  out.phase("Z", v[0]);
}

void controlled_phase_shift(list out, values v) {
  out.phase("CZ", v[0]);
}

void controlled_not(list out, values /*unused*/) {
  out.phase("CX", pi);
}

void euler(list out, values v) {
  out.rotate("Z", v[2]).rotate("Y", v[0]).rotate("Z", v[1]).shift_phase(v[1] / 2 + v[2] / 2);
}

// The fourth value is cu's extra phase, and zero for cu3.
void controlled_euler(list out, values v) {
  out.rotate("CZ", v[2]).rotate("CY", v[0]).rotate("CZ", v[1]);
  out.phase("ZI", v[1] / 2 + v[2] / 2).phase("ZI", v[3]);
}

void controlled_hadamard(list out, values /*unused*/) {
  out.rotate("IY", -pi / 4).phase("CZ", pi).rotate("IY", pi / 4);
}

void exchange(list out, values /*unused*/) {
  out.rotate("XX", pi / 2).rotate("YY", pi / 2).rotate("ZZ", pi / 2).shift_phase(pi / 4);
}

void controlled_exchange(list out, values /*unused*/) {
  out.phase("IXC", pi).phase("CCX", pi).phase("IXC", pi);
}

/// The phase exp(i angle) where Z has the values `first` and `second` on the two qubits.
void phase_on(list out, double first, double second, double angle) {
  out.rotate("ZI", -first * angle / 2).rotate("IZ", -second * angle / 2);
  out.rotate("ZZ", -first * second * angle / 2).shift_phase(angle / 4);
}

void phased_rx(list out, values v) {
  out.rotate("Z", -v[1]).rotate("X", v[0]).rotate("Z", v[1]);
}

void partial_iswap(list out, values v) {
  out.rotate("XX", -v[0] / 2).rotate("YY", -v[0] / 2);
}

void molmer_sorensen(list out, values v) {
  out.rotate("ZI", -v[0]).rotate("IZ", -v[1]).rotate("XX", v[2]);
  out.rotate("ZI", v[0]).rotate("IZ", v[1]);
}

constexpr auto kinds = std::to_array<gate_kind>({
    {"U", 3, 1, euler},
    {"u", 3, 1, euler},
    {"u3", 3, 1, euler},
    {"u2", 2, 1, [](list out, values v) { euler(out, {pi / 2, v[0], v[1]}); }},
    {"u1", 1, 1, phase_shift},
    {"p", 1, 1, phase_shift},
    {"id", 0, 1, nothing},
    {"u0", 1, 1, nothing},
    {"delay", 1, 1, nothing},
    {"x", 0, 1, [](list out, values) { out.phase("X", pi); }},
    {"y", 0, 1, [](list out, values) { out.phase("Y", pi); }},
    {"z", 0, 1, [](list out, values) { out.phase("Z", pi); }},
    {"h", 0, 1, [](list out, values) { out.phase("Z", pi).rotate("Y", pi / 2); }},
    {"s", 0, 1, [](list out, values) { out.phase("Z", pi / 2); }},
    {"sdg", 0, 1, [](list out, values) { out.phase("Z", -pi / 2); }},
    {"t", 0, 1, [](list out, values) { out.phase("Z", pi / 4); }},
    {"tdg", 0, 1, [](list out, values) { out.phase("Z", -pi / 4); }},
    {"sx", 0, 1, [](list out, values) { out.phase("X", pi / 2); }},
    {"sxdg", 0, 1, [](list out, values) { out.phase("X", -pi / 2); }},
    {"rx", 1, 1, [](list out, values v) { out.rotate("X", v[0]); }},
    {"ry", 1, 1, [](list out, values v) { out.rotate("Y", v[0]); }},
    {"rz", 1, 1, [](list out, values v) { out.rotate("Z", v[0]); }},
    {"CX", 0, 2, controlled_not},
    {"cx", 0, 2, controlled_not},
    {"cy", 0, 2, [](list out, values) { out.phase("CY", pi); }},
    {"cz", 0, 2, [](list out, values) { out.phase("CZ", pi); }},
    {"ch", 0, 2, controlled_hadamard},
    {"csx", 0, 2, [](list out, values) { out.phase("CX", pi / 2); }},
    {"swap", 0, 2, exchange},
    {"crx", 1, 2, [](list out, values v) { out.rotate("CX", v[0]); }},
    {"cry", 1, 2, [](list out, values v) { out.rotate("CY", v[0]); }},
    {"crz", 1, 2, [](list out, values v) { out.rotate("CZ", v[0]); }},
    {"cu1", 1, 2, controlled_phase_shift},
    {"cp", 1, 2, controlled_phase_shift},
    {"cu3", 3, 2, controlled_euler},
    {"cu", 4, 2, controlled_euler},
    {"rxx", 1, 2, [](list out, values v) { out.rotate("XX", v[0]); }},
    {"rzz", 1, 2, [](list out, values v) { out.rotate("ZZ", v[0]); }},
    {"ccx", 0, 3, [](list out, values) { out.phase("CCX", pi); }},
    {"cswap", 0, 3, controlled_exchange},
    {"rccx", 0, 3, [](list out, values) { out.phase("CIZ", pi).rotate("CCX", -pi); }},
    {"rc3x", 0, 4, [](list out, values) { out.rotate("CCIZ", -pi).rotate("CCCX", -pi); }},
    {"c3x", 0, 4, [](list out, values) { out.phase("CCCX", pi); }},
    {"c3sqrtx", 0, 4, [](list out, values) { out.phase("CCCX", pi / 2); }},
    {"c4x", 0, 5, [](list out, values) { out.phase("CCCCX", pi); }},
});

constexpr gate_kind alias(std::string_view name, std::string_view original) {
  gate_kind kind = *std::ranges::find(kinds, original, &gate_kind::name);
  kind.name = name;
  return kind;
}

constexpr auto version_3_kinds = std::to_array<gate_kind>({
    {"gphase", 1, 0, [](list out, values v) { out.shift_phase(v[0]); }},
    alias("phase", "p"),
    alias("cphase", "cp"),
    alias("i", "id"),
    alias("si", "sdg"),
    alias("ti", "tdg"),
    alias("v", "sx"),
    alias("vi", "sxdg"),
    alias("phaseshift", "p"),
    alias("cnot", "cx"),
    alias("cv", "csx"),
    alias("cphaseshift", "cp"),
    alias("xx", "rxx"),
    alias("zz", "rzz"),
    alias("ccnot", "ccx"),
    {"prx", 2, 1, phased_rx},
    {"gpi", 1, 1, [](list out, values v) { out.phase("X", pi).rotate("Z", 2 * v[0]); }},
    {"gpi2", 1, 1, [](list out, values v) { phased_rx(out, {pi / 2, v[0]}); }},
    {"yy", 1, 2, [](list out, values v) { out.rotate("YY", v[0]); }},
    {"xy", 1, 2, partial_iswap},
    {"iswap", 0, 2, [](list out, values) { partial_iswap(out, {pi}); }},
    {"pswap", 1, 2, [](list out, values v) { exchange(out.phase("ZZ", v[0]), v); }},
    {"cphaseshift00", 1, 2, [](list out, values v) { phase_on(out, 1, 1, v[0]); }},
    {"cphaseshift01", 1, 2, [](list out, values v) { phase_on(out, 1, -1, v[0]); }},
    {"cphaseshift10", 1, 2, [](list out, values v) { phase_on(out, -1, 1, v[0]); }},
    {"ecr", 0, 2, [](list out, values) { out.rotate("ZX", pi / 2).phase("XI", pi); }},
    {"ms", 3, 2, molmer_sorensen},
});

} // namespace

std::span<const gate_kind> standard_gates() {
  return kinds;
}

std::span<const gate_kind> version_3_gates() {
  return version_3_kinds;
}

const gate_kind* find_standard_gate(std::string_view name) {
  for (std::span<const gate_kind> known : {standard_gates(), version_3_gates()})
    if (auto found = std::ranges::find(known, name, &gate_kind::name); found != known.end())
      return &*found;
  return nullptr;
}

std::vector<std::string_view> names_of_gate(std::string_view name) {
  std::vector<std::string_view> names;
  if (const gate_kind* kind = find_standard_gate(name))
    for (std::span<const gate_kind> known : {standard_gates(), version_3_gates()})
      for (const gate_kind& each : known)
        if (each.lower == kind->lower && each.parameters == kind->parameters)
          names.push_back(each.name);
  return names;
}

void lower(const gate& applied, rotation_list& out) {
  if (!applied.derived)
    applied.kind->lower(out, applied.parameters);
  else
    for (const rotation& turn : applied.derived->rotations)
      out.append(turn);
}

bool is_idle(const gate& applied) {
  return !applied.derived && applied.kind->lower == nothing;
}

} // namespace pauli
