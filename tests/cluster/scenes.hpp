#pragma once

#include "support/jobs.hpp"
#include "support/program.hpp"

namespace support {

using words = std::vector<std::string>;

/// Plays a scene of scenario.cpp under `actors run`.
inline program_result launch(int processes, const words& scene, const words& environment = {}) {
  words command{program_path("actors"), "run", "-n", std::to_string(processes),
                ACTORS_TEST_SCENARIO};
  command.insert(command.end(), scene.begin(), scene.end());
  return run_program(command, environment);
}

/// Runs a bash script, in which $actors and $scenario are the programs. `wrapper` goes before it.
inline program_result run_script(const std::string& script, words wrapper = {}) {
  wrapper.insert(wrapper.end(), {"bash", "-c", script});
  return run_program(wrapper,
                     {"actors=" + program_path("actors"), "scenario=" ACTORS_TEST_SCENARIO});
}

inline int occurrences(const std::string& whole, const std::string& part) {
  int count = 0;
  for (std::size_t at = 0; (at = whole.find(part, at)) != std::string::npos; at += part.size())
    ++count;
  return count;
}

} // namespace support
