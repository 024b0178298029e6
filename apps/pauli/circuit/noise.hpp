#pragma once

#include "circuit/circuit.hpp"
#include "circuit/pauli.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace pauli {

inline constexpr std::size_t max_probes = 8;

/// Multiplies each string by a factor that depends on which of the probes it anticommutes with.
struct pauli_channel {
  /// At most `max_probes` products.
  std::vector<std::vector<factor>> probes;
  /// Bit k of the index stands for probe k.
  std::vector<double> factors;

  bool operator==(const pauli_channel&) const = default;
};

/// Empty for now.
class noise_model {
public:
  bool empty() const { return true; }
};

} // namespace pauli
