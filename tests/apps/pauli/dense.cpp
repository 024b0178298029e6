#include "dense.hpp"

#include "circuit/standard_gates.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <string>

namespace dense {

namespace {

using complex = std::complex<double>;
/// Row by row.
using matrix = std::array<complex, 4>;
using std::numbers::pi;

constexpr complex i{0, 1};
constexpr double root_half = std::numbers::sqrt2 / 2;
constexpr matrix x_matrix{0, 1, 1, 0};
constexpr matrix y_matrix{0, complex{0, -1}, i, 0};
constexpr matrix z_matrix{1, 0, 0, -1};

complex turn(double angle) {
  return std::exp(i * angle);
}

matrix general(double theta, double phi, double lambda, double gamma = 0) {
  double c = std::cos(theta / 2);
  double s = std::sin(theta / 2);
  return {turn(gamma) * c, -turn(gamma + lambda) * s, turn(gamma + phi) * s,
          turn(gamma + phi + lambda) * c};
}

/// What a gate does to its last qubit where all the others are 1.
matrix target_matrix(std::string_view name, const pauli::gate_parameters& p) {
  auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
  };
  double c = std::cos(p[0] / 2);
  double s = std::sin(p[0] / 2);
  if (is({"id", "u0", "delay"}))
    return {1, 0, 0, 1};
  if (is({"x", "cx", "CX", "ccx", "c3x", "c4x"}))
    return x_matrix;
  if (is({"y", "cy"}))
    return y_matrix;
  if (is({"z", "cz"}))
    return z_matrix;
  if (is({"h", "ch"}))
    return {root_half, root_half, root_half, -root_half};
  if (is({"s", "sdg"}))
    return {1, 0, 0, name == "s" ? i : -i};
  if (is({"t", "tdg"}))
    return {1, 0, 0, turn(name == "t" ? pi / 4 : -pi / 4)};
  if (is({"sx", "csx", "c3sqrtx"}))
    return {(1.0 + i) / 2.0, (1.0 - i) / 2.0, (1.0 - i) / 2.0, (1.0 + i) / 2.0};
  if (is({"sxdg"}))
    return {(1.0 - i) / 2.0, (1.0 + i) / 2.0, (1.0 + i) / 2.0, (1.0 - i) / 2.0};
  if (is({"rx", "crx"}))
    return {c, -i * s, -i * s, c};
  if (is({"ry", "cry"}))
    return {c, -s, s, c};
  if (is({"rz", "crz"}))
    return {turn(-p[0] / 2), 0, 0, turn(p[0] / 2)};
  if (is({"p", "u1", "cp", "cu1"}))
    return {1, 0, 0, turn(p[0])};
  if (is({"u2"}))
    return general(pi / 2, p[0], p[1]);
  if (is({"U", "u", "u3", "cu3", "cu"}))
    return general(p[0], p[1], p[2], p[3]);
  throw std::invalid_argument{"the dense simulator lacks the gate " + std::string{name}};
}

/// Applies `m` to the qubit `target` where the qubits `ones` are 1 and `zeros` are 0; all are
/// masks.
void transform(state& amplitudes, const matrix& m, std::size_t target, std::size_t ones = 0,
               std::size_t zeros = 0) {
  for (std::size_t index = 0; index < amplitudes.size(); ++index) {
    if ((index & (target | ones | zeros)) != ones)
      continue;
    complex low = amplitudes[index];
    complex high = amplitudes[index | target];
    amplitudes[index] = m[0] * low + m[1] * high;
    amplitudes[index | target] = m[2] * low + m[3] * high;
  }
}

void swap_qubits(state& amplitudes, std::size_t first, std::size_t second, std::size_t ones) {
  for (std::size_t index = 0; index < amplitudes.size(); ++index)
    if ((index & (first | second | ones)) == (first | ones))
      std::swap(amplitudes[index], amplitudes[index ^ first ^ second]);
}

void rotate_pair(state& amplitudes, const matrix& m, std::size_t first, std::size_t second,
                 double angle) {
  state product = amplitudes;
  transform(product, m, first);
  transform(product, m, second);
  for (std::size_t index = 0; index < amplitudes.size(); ++index)
    amplitudes[index] =
        std::cos(angle / 2) * amplitudes[index] - i * std::sin(angle / 2) * product[index];
}

complex inner_product(const state& left, const state& right) {
  complex sum = 0;
  for (std::size_t index = 0; index < left.size(); ++index)
    sum += std::conj(left[index]) * right[index];
  return sum;
}

/// The one non-zero entry, in row `column ^ x`, of a column of the product with these parts.
complex entry(std::size_t x, std::size_t z, std::size_t column) {
  constexpr std::array<complex, 4> powers{1, i, -1, complex{0, -1}};
  return powers[(std::popcount(x & z) + 2 * std::popcount(z & column)) % 4];
}

/// The Pauli coefficients of U^-1 O U, from those of O. Both are indexed by x * dimension + z.
std::vector<double> conjugated(const std::vector<double>& before, const pauli::gate& gate,
                               std::size_t dimension) {
  std::vector<state> u(dimension, state(dimension));
  std::vector<state> ou = u;
  for (std::size_t column = 0; column < dimension; ++column) {
    u[column][column] = 1;
    apply(gate, u[column]);
    for (std::size_t key = 0; key < before.size(); ++key)
      for (std::size_t row = 0; row < dimension && before[key] != 0; ++row)
        ou[column][row ^ (key / dimension)] +=
            before[key] * entry(key / dimension, key % dimension, row) * u[column][row];
  }
  std::vector<double> after(before.size());
  for (std::size_t x = 0; x < dimension; ++x) {
    for (std::size_t column = 0; column < dimension; ++column) {
      complex element = inner_product(u[column ^ x], ou[column]) / static_cast<double>(dimension);
      for (std::size_t z = 0; z < dimension; ++z)
        after[x * dimension + z] += std::real(std::conj(entry(x, z, column)) * element);
    }
  }
  return after;
}

} // namespace

void apply(const pauli::gate& gate, state& amplitudes) {
  std::string_view name = gate.kind->name;
  auto bit = [&](int operand) { return std::size_t{1} << gate.qubits[operand]; };
  if (name == "swap") {
    swap_qubits(amplitudes, bit(0), bit(1), 0);
  } else if (name == "cswap") {
    swap_qubits(amplitudes, bit(1), bit(2), bit(0));
  } else if (name == "rxx" || name == "rzz") {
    rotate_pair(amplitudes, name == "rxx" ? x_matrix : z_matrix, bit(0), bit(1),
                gate.parameters[0]);
  } else if (name == "rccx") {
    transform(amplitudes, z_matrix, bit(2), bit(0), bit(1));
    transform(amplitudes, y_matrix, bit(2), bit(0) | bit(1));
  } else if (name == "rc3x") {
    transform(amplitudes, {i, 0, 0, -i}, bit(3), bit(0) | bit(1), bit(2));
    transform(amplitudes, {0, 1, -1, 0}, bit(3), bit(0) | bit(1) | bit(2));
  } else {
    std::size_t controls = 0;
    for (int operand = 0; operand + 1 < gate.kind->qubits; ++operand)
      controls |= bit(operand);
    transform(amplitudes, target_matrix(name, gate.parameters), bit(gate.kind->qubits - 1),
              controls);
  }
}

double expectation(const pauli::circuit& circuit, const pauli::observable& observable) {
  state amplitudes(std::size_t{1} << circuit.qubits);
  amplitudes[0] = 1;
  for (const pauli::gate& gate : circuit.gates)
    apply(gate, amplitudes);
  double sum = 0;
  for (const pauli::observable_term& term : observable) {
    state product = amplitudes;
    for (auto [qubit, axis] : term.factors) {
      const matrix& other = axis == pauli::axis::y ? y_matrix : z_matrix;
      transform(product, axis == pauli::axis::x ? x_matrix : other, std::size_t{1} << qubit);
    }
    sum += term.coefficient * inner_product(amplitudes, product).real();
  }
  return sum;
}

truncated_result truncated(const pauli::circuit& circuit, const pauli::observable& observable,
                           double cutoff, int max_weight, std::size_t max_terms) {
  std::size_t dimension = std::size_t{1} << circuit.qubits;
  std::vector<double> coefficients(dimension * dimension);
  for (const pauli::observable_term& term : observable) {
    std::size_t key = 0;
    for (auto [qubit, axis] : term.factors)
      key |= ((axis != pauli::axis::z ? dimension : 0) | (axis != pauli::axis::x ? 1 : 0)) << qubit;
    coefficients[key] = term.coefficient;
  }

  truncated_result result;
  auto drop = [&](double& coefficient) {
    result.dropped_squares += coefficient * coefficient;
    result.dropped_magnitudes += std::abs(coefficient);
    coefficient = 0;
  };
  for (std::size_t index = circuit.gates.size(); index-- > 0;) {
    coefficients = conjugated(coefficients, circuit.gates[index], dimension);
    std::vector<double*> live;
    for (std::size_t key = 0; key < coefficients.size(); ++key) {
      int weight = std::popcount((key / dimension) | (key % dimension));
      if (std::abs(coefficients[key]) <= cutoff || weight > max_weight)
        drop(coefficients[key]);
      else
        live.push_back(&coefficients[key]);
    }
    std::ranges::sort(live, {}, [](const double* value) { return -std::abs(*value); });
    for (; live.size() > max_terms; live.pop_back())
      drop(*live.back());
    result.terms = std::ssize(live);
    result.peak_terms = std::max(result.peak_terms, result.terms);
  }
  for (std::size_t z = 0; z < dimension; ++z)
    result.expectation += coefficients[z];
  return result;
}

} // namespace dense
