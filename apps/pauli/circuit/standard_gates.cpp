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

void euler(list out, values v) {
  out.rotate("Z", v[2]).rotate("Y", v[0]).rotate("Z", v[1]);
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
  out.rotate("XX", pi / 2).rotate("YY", pi / 2).rotate("ZZ", pi / 2);
}

void controlled_exchange(list out, values /*unused*/) {
  out.phase("IXC", pi).phase("CCX", pi).phase("IXC", pi);
}

constexpr auto kinds = std::to_array<gate_kind>({
    {"U", 3, 1, euler},
    {"u", 3, 1, euler},
    {"u3", 3, 1, euler},
    {"u2", 2, 1, [](list out, values v) { euler(out, {pi / 2, v[0], v[1]}); }},
    {"u1", 1, 1, [](list out, values v) { out.phase("Z", v[0]); }},
    {"p", 1, 1, [](list out, values v) { out.phase("Z", v[0]); }},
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
    {"CX", 0, 2, [](list out, values) { out.phase("CX", pi); }},
    {"cx", 0, 2, [](list out, values) { out.phase("CX", pi); }},
    {"cy", 0, 2, [](list out, values) { out.phase("CY", pi); }},
    {"cz", 0, 2, [](list out, values) { out.phase("CZ", pi); }},
    {"ch", 0, 2, controlled_hadamard},
    {"csx", 0, 2, [](list out, values) { out.phase("CX", pi / 2); }},
    {"swap", 0, 2, exchange},
    {"crx", 1, 2, [](list out, values v) { out.rotate("CX", v[0]); }},
    {"cry", 1, 2, [](list out, values v) { out.rotate("CY", v[0]); }},
    {"crz", 1, 2, [](list out, values v) { out.rotate("CZ", v[0]); }},
    {"cu1", 1, 2, [](list out, values v) { out.phase("CZ", v[0]); }},
    {"cp", 1, 2, [](list out, values v) { out.phase("CZ", v[0]); }},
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

} // namespace

std::span<const gate_kind> standard_gates() {
  return kinds;
}

const gate_kind* find_standard_gate(std::string_view name) {
  auto found = std::ranges::find(kinds, name, &gate_kind::name);
  return found == kinds.end() ? nullptr : &*found;
}

} // namespace pauli
