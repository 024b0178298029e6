#pragma once

#include "support/program.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace app_checks {

using words = std::vector<std::string>;

inline bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

inline words operator+(words first, const words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// One of the project's programs, run as a user would.
struct tested_program {
  std::string name;

  support::program_result operator()(const words& arguments, const words& environment = {}) const;

  /// Checks that it ends with `status`, prints no result and says `message`.
  void check_failure(const words& arguments, int status, std::string_view message) const;
};

/// The first number under `key` in the JSON that a successful run printed, after the key `within`.
double number(const support::program_result& result, std::string_view key,
              std::string_view within = {});

/// The message of the `input_error` that `read` throws, or "accepted".
std::string refusal(const std::function<void()>& read);

/// The path of a file of the reference data; without that data, marks the test as skipped.
std::optional<std::string> reference_file(const std::string& name);

} // namespace app_checks
