#pragma once

#include "engine/pauli_operator.hpp"
#include "engine/tables.hpp"

#include <cstdint>
#include <variant>
#include <vector>

namespace pauli {

/// Mixes each string S with SG, where G is the generator, in the Clifford frame.
struct step {
  struct rotation {
    double cosine = 1;
    double sine = 0;
  };

  /// Amplitude damping of the qubit whose Z is the generator.
  struct relaxation {
    /// The qubit's X.
    bit_string probe;
    double probability = 0;
    /// By which the qubit's Z differs from the generator's basis operator.
    double sign = 1;
  };

  bit_string generator;
  std::variant<rotation, relaxation> action;
};

/// A pass over all terms, or none.
using sweep = std::variant<std::monostate, damping, readout>;

/// What is done to the terms from one truncation to the next: a gate, some noise, or a readout.
struct operation {
  std::vector<step> steps = {};
  sweep pass = {};
  /// The gates before it that have touched no term.
  std::int64_t idle_gates = 0;
  bool is_gate = false;
};

} // namespace pauli
