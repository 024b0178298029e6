#pragma once

#include "actors/communicator.hpp"

#include <functional>
#include <string>
#include <vector>

namespace actors {

/// A rank that did not succeed, by its number in the communicator.
struct rank_failure {
  /// Its number in the communicator.
  int rank = 0;
  /// The `what()` of its exception.
  std::string reason;

  friend bool operator==(const rank_failure&, const rank_failure&) = default;
};

/// What `all_succeeded` found, the same on every rank.
struct [[nodiscard]] ACTORS_EXPORT success_report {
  /// In rank order.
  std::vector<rank_failure> failures;

  /// Whether all ranks succeeded.
  explicit operator bool() const { return failures.empty(); }

  /// A line for each reason, such as `ranks 1-2: no such file`, without a final line break.
  std::string to_string() const;
};

/// Runs `step`, and tells every rank on which ranks it threw a `std::exception`, and why. There is
/// no verdict, so the communicator still works.
/// @param ranks The ranks that take the step.
/// @param step This rank's work. A `group_error` from it passes through.
/// @label_param
/// @must_agree label.
/// @call_errors
ACTORS_EXPORT success_report all_succeeded(const communicator& ranks,
                                           const std::function<void()>& step,
                                           const call_info& info = {});

} // namespace actors
