#pragma once

#include "circuit/kicked_ising.hpp"
#include "engine/truncation.hpp"

#include <actors/budget.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace pauli {

enum class output_format : std::uint8_t { text, json };

/// What the command line asks for.
struct settings {
  /// Used unless `kicked_ising_steps` is set.
  std::string circuit_path;
  std::optional<int> kicked_ising_steps;
  double kick_angle = default_kick_angle;
  /// A sum, or @ and a path.
  std::string observable;
  truncation rules;
  std::optional<int> ranks;
  std::optional<actors::budget> host_memory;
  output_format format = output_format::text;
};

} // namespace pauli
