#pragma once

#include "cli/published.hpp"
#include "engine/outcome.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace pauli {

/// Everything that is printed about a finished job.
struct report {
  outcome result;
  std::optional<published_result> published;
  int qubits = 0;
  std::size_t gates = 0;
  int ranks = 0;
  /// What rank 0 computed on: `CPU`, or the name of a GPU.
  std::string device;
  /// The sum of each rank's peak memory for terms, in bytes.
  std::uint64_t peak_memory = 0;
  double seconds = 0;
};

/// A table for people.
std::string as_text(const report& done);

/// One line of JSON.
std::string as_json(const report& done);

} // namespace pauli
