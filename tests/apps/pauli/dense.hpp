#pragma once

#include "circuit/circuit.hpp"
#include "circuit/pauli.hpp"

#include <complex>
#include <cstdint>
#include <vector>

/// Textbook simulations with gate matrices. They share nothing with the engine but its input types.
namespace dense {

/// Amplitudes, in which qubit q is bit q of the index.
using state = std::vector<std::complex<double>>;

void apply(const pauli::gate& gate, state& amplitudes);

/// The expectation after `circuit` has acted on |0...0>, from the state vector.
double expectation(const pauli::circuit& circuit, const pauli::observable& observable);

struct truncated_result {
  double expectation = 0;
  std::int64_t terms = 0;
  std::int64_t peak_terms = 0;
  double dropped_squares = 0;
  double dropped_magnitudes = 0;
};

/// Conjugates the observable's matrix by one gate at a time, and truncates its Pauli expansion.
truncated_result truncated(const pauli::circuit& circuit, const pauli::observable& observable,
                           double cutoff, int max_weight, std::size_t max_terms);

} // namespace dense
