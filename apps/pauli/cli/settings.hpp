#pragma once

#include "circuit/kicked_ising.hpp"
#include "common/job_settings.hpp"
#include "engine/truncation.hpp"
#include "input/observable_reader.hpp"

#include <optional>
#include <string>
#include <vector>

namespace pauli {

/// One cutoff of a ladder.
struct rung {
  double cutoff = 0;
  /// As the user wrote it.
  std::string name;
};

/// What the command line asks for. An empty path is none, and the input `-` is standard input.
struct settings {
  /// Used unless `kicked_ising_steps` is set.
  std::string circuit_path;
  std::optional<int> repeats;
  std::optional<int> kicked_ising_steps;
  double kick_angle = default_kick_angle;

  /// Each of these is a text, or @ and a path.
  std::vector<std::string> observables;
  std::vector<std::string> noise;
  std::optional<std::string> ones;
  std::optional<std::string> state;
  string_order order = string_order::unknown;
  bool reads_standard_input = false;

  truncation rules;
  /// In descending order. If there are any, they take the place of the cutoff in `rules`.
  std::vector<rung> ladder;

  /// `-` is standard output, in place of the report.
  std::string csv_path;
  std::string plot_path;
  /// None, or one for each observable.
  std::vector<std::string> operator_paths;
  app::checkpoint_settings checkpoints;
  std::optional<double> checkpoint_seconds;
  app::job_settings job;
};

} // namespace pauli
