#pragma once

#include <actors/options.hpp>

#include <cstdint>
#include <string>

namespace app {

enum class output_format : std::uint8_t { text, json };

/// What the options that all the programs have ask for.
struct job_settings {
  /// What was not given is unset, and so is left to the variables and the launcher.
  actors::options options;
  output_format format = output_format::text;
};

/// How a run outlives its processes. An empty path is none.
struct checkpoint_settings {
  std::string path;
  std::string restart_path;
  bool recovers = false;
};

} // namespace app
