#pragma once

#include "apps/common/checks.hpp"
#include "circuit/circuit.hpp"
#include "circuit/experiment.hpp"
#include "circuit/pauli.hpp"
#include "engine/outcome.hpp"
#include "engine/truncation.hpp"

#include <doctest/doctest.h>

#include <random>
#include <string>
#include <string_view>

namespace fixtures {

using app_checks::reference_file;
using app_checks::refusal;

inline doctest::Approx near(double value) {
  return doctest::Approx{value}.epsilon(1e-11);
}

/// Runs the engine, and checks that every rank gets the same outcome.
pauli::outcome simulate(const pauli::circuit& circuit, const pauli::observable& observable,
                        const pauli::truncation& rules = {}, int ranks = 1);

/// The same for a whole experiment.
pauli::outcome measure(const pauli::experiment& setup, const pauli::observable& observable,
                       const pauli::truncation& rules = {}, int ranks = 1);

/// Reads values of `--noise`.
pauli::noise_model noise_of(const std::vector<std::string>& arguments, const pauli::circuit& step);

/// Reads an observable on any qubits.
pauli::observable sum(std::string_view text);

/// A gate of this kind with random parameters, on random qubits below `qubits`.
pauli::gate random_gate(const pauli::gate_kind& kind, int qubits, std::mt19937& random);

/// Random gates of every kind that fits.
pauli::circuit random_circuit(int qubits, int gates, std::mt19937& random);

/// Distinct random products with coefficients between -1 and 1.
pauli::observable random_observable(int qubits, int terms, std::mt19937& random);

/// Moves the qubits of a problem apart, so that the first and the last are those of `qubits`.
void spread_over(int qubits, pauli::circuit& circuit, pauli::observable& observable);

} // namespace fixtures
