#pragma once

#include "circuit/kicked_ising.hpp"
#include "common/job_settings.hpp"
#include "engine/truncation.hpp"

#include <optional>
#include <string>

namespace pauli {

/// What the command line asks for.
struct settings {
  /// Used unless `kicked_ising_steps` is set.
  std::string circuit_path;
  std::optional<int> kicked_ising_steps;
  double kick_angle = default_kick_angle;
  /// A sum, or @ and a path.
  std::string observable;
  truncation rules;
  app::job_settings job;
};

} // namespace pauli
