#pragma once

#include "apps/common/checks.hpp"

#include <doctest/doctest.h>

namespace heat_tests {

using namespace app_checks;
using support::program_result;

inline const tested_program heat_program{"actors-heat"};

/// A run of `--size 5x3 --steps 4 --rate 0.125`, saved in the first version of the format.
inline const std::string sample_path = ACTORS_TEST_SOURCE_DIR "/tests/samples/checkpoint_v1.heat";

/// What depends on the field alone in the JSON of a successful run: checksum, residual and peak.
inline std::string field_in(const program_result& result) {
  INFO(result.err);
  REQUIRE(result.status == 0);
  REQUIRE(result.out.starts_with("{\"checksum\": \""));
  return result.out.substr(0, result.out.find("\"width\""));
}

inline std::string field_of(const words& arguments, const words& environment = {}) {
  return field_in(heat_program(arguments + words{"--json"}, environment));
}

} // namespace heat_tests
