#pragma once

#include "fixtures.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace run_tests {

using namespace app_checks;
using support::program_result;

inline const tested_program pauli_program{"actors-pauli"};

/// One step of a ring of qubits, with no Clifford gate.
inline std::string ring_step(int qubits) {
  std::string text = fmt::format("qreg q[{}]; rx(0.3) q; rz(0.2) q;", qubits);
  for (int qubit = 0; qubit < qubits; ++qubit)
    text += fmt::format("rzz(0.4) q[{}], q[{}];", qubit, (qubit + 1) % qubits);
  return text;
}

/// A step of more than one stage that turns `wide_product` into 2^16 terms, and `Z0` into two.
inline std::string widening_step() {
  std::string text = "qreg idle[1]; qreg q[16];";
  for (int gate = 0; gate < 70; ++gate)
    text += "rx(0.01) idle[0];";
  return text + "rx(0.1) q;";
}

inline std::string wide_product() {
  std::string text;
  for (int qubit = 1; qubit <= 16; ++qubit)
    text += fmt::format("Z{} ", qubit);
  return text;
}

/// Every number under `key` in some JSON, in order, including those in arrays.
inline std::vector<double> numbers(const std::string& json, std::string_view key) {
  std::string label = fmt::format("\"{}\":", key);
  std::vector<double> found;
  for (std::size_t at = 0; (at = json.find(label, at)) != std::string::npos;) {
    at += label.size();
    if (json[at] != '[') {
      found.push_back(std::strtod(&json[at], nullptr));
      continue;
    }
    for (; json[at] != ']' && json[at + 1] != ']'; at = json.find_first_of(",]", at + 1))
      found.push_back(std::strtod(&json[at + 1], nullptr));
  }
  return found;
}

inline void check_near(const std::vector<double>& found, const std::vector<double>& expected) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t index = 0; index < found.size(); ++index)
    CHECK(found[index] == fixtures::near(expected[index]));
}

/// Checks all that depends neither on the ranks nor on the time.
inline void check_same_results(const program_result& found, const program_result& expected) {
  INFO(found.err, expected.err);
  REQUIRE(found.status == 0);
  REQUIRE(expected.status == 0);
  for (std::string_view key : {"terms", "peak_terms", "term_gates"})
    CHECK(numbers(found.out, key) == numbers(expected.out, key));
  for (std::string_view key : {"expectation", "series", "dropped_weight", "error_bound"})
    check_near(numbers(found.out, key), numbers(expected.out, key));
}

} // namespace run_tests
