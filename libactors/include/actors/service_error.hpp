#pragma once

#include "actors/communicator.hpp"
#include "actors/task.hpp"

#include <string>

namespace actors {

/// Thrown by a service's handler to refuse one request. The group and its state live on, provided
/// that all ranks make the same calls on their way out; `refuse_unless` sees to that.
class ACTORS_EXPORT refusal : public error {
public:
  using error::error;
};

/// Throws `refusal` on every rank, with the lowest objecting rank's `reason`, unless
/// `is_acceptable` holds on all.
ACTORS_EXPORT task<> refuse_unless(communicator ranks, bool is_acceptable, std::string reason,
                                   std::source_location site = std::source_location::current());

/// Why a service did not answer a request with its result.
enum class service_error : std::uint8_t {
  /// The ranks got a verdict.
  verdict = 1,
  /// A handler threw `refusal`.
  refused,
  queue_full,
  /// Its turn did not come in time. It was not run.
  deadline_passed,
  /// The service was told to exit.
  stopped,
};

/// What a service's `caf::error` carries.
struct service_failure {
  service_error code = service_error::verdict;
  /// For a verdict, its report.
  std::string message = {};
  /// For a verdict, `group_error::json()`.
  std::string json = {};
};

} // namespace actors
