#include "mixed_state.hpp"

#include <array>
#include <cmath>
#include <utility>

namespace dense {

namespace {

void apply_product(const std::vector<pauli::factor>& factors, state& vector) {
  constexpr std::complex<double> unit{0, 1};
  for (auto [qubit, letter] : factors) {
    std::size_t bit = std::size_t{1} << qubit;
    for (std::size_t low = 0; low < vector.size(); ++low) {
      if ((low & bit) != 0)
        continue;
      std::complex<double>& zero = vector[low];
      std::complex<double>& one = vector[low | bit];
      if (letter == pauli::axis::x)
        std::swap(zero, one);
      else if (letter == pauli::axis::y)
        zero = -unit * std::exchange(one, unit * zero);
      else
        one = -one;
    }
  }
}

} // namespace

mixed_state::mixed_state(int qubits, const pauli::product_state& start)
    : columns_(std::size_t{1} << qubits, state(std::size_t{1} << qubits, 1)) {
  for (int qubit = 0; qubit < qubits; ++qubit) {
    auto [x, y, z] = qubit < std::ssize(start) ? start[qubit] : pauli::bloch_vector{};
    std::array<std::complex<double>, 4> by_column{1 + z, {x, y}, {x, -y}, 1 - z};
    for (std::size_t column = 0; column < columns_.size(); ++column)
      for (std::size_t row = 0; row < columns_.size(); ++row)
        columns_[column][row] *= by_column[2 * (column >> qubit & 1) + (row >> qubit & 1)] / 2.0;
  }
}

// R is Hermitian, so K R K^+ is K (K R)^+.
template <class Act>
mixed_state::matrix mixed_state::conjugated(Act act) const {
  matrix half = columns_;
  matrix whole = columns_;
  for (std::size_t column = 0; column < half.size(); ++column) {
    act(half[column]);
    for (std::size_t row = 0; row < half.size(); ++row)
      whole[row][column] = std::conj(half[column][row]);
  }
  for (state& column : whole)
    act(column);
  return whole;
}

void mixed_state::add(const matrix& other, double weight) {
  for (std::size_t column = 0; column < columns_.size(); ++column)
    for (std::size_t row = 0; row < columns_.size(); ++row)
      columns_[column][row] += weight * other[column][row];
}

void mixed_state::apply(const pauli::gate& gate) {
  columns_ = conjugated([&](state& vector) { dense::apply(gate, vector); });
}

void mixed_state::apply_errors(const pauli::observable& errors) {
  const mixed_state before = *this;
  for (const pauli::observable_term& each : errors) {
    add(before.conjugated([&](state& vector) { apply_product(each.factors, vector); }),
        each.coefficient);
    add(before.columns_, -each.coefficient);
  }
}

void mixed_state::damp_amplitude(int qubit, double probability) {
  std::size_t bit = std::size_t{1} << qubit;
  matrix decayed = conjugated([&](state& vector) {
    for (std::size_t index = 0; index < vector.size(); ++index)
      vector[index] = (index & bit) == 0 ? vector[index | bit] : 0;
  });
  columns_ = conjugated([&](state& vector) {
    for (std::size_t index = 0; index < vector.size(); ++index)
      vector[index] *= (index & bit) == 0 ? 1 : std::sqrt(1 - probability);
  });
  add(decayed, probability);
}

double mixed_state::expectation(const pauli::observable& measured) const {
  double sum = 0;
  for (const pauli::observable_term& term : measured) {
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      state column = columns_[index];
      apply_product(term.factors, column);
      sum += term.coefficient * column[index].real();
    }
  }
  return sum;
}

} // namespace dense
