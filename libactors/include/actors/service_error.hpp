#pragma once

#include "actors/communicator.hpp"
#include "actors/task.hpp"

#include <string>
#include <vector>

namespace actors {

/// Thrown by a service's handler to refuse one request. The group and its state live on, provided
/// that all ranks make the same calls on their way out; `refuse_unless` sees to that.
class ACTORS_EXPORT refusal : public error {
public:
  using error::error;
};

/// Refuses the request on every rank, unless all accept it. The task throws when it is awaited.
/// @param ranks The ranks that decide together.
/// @param is_acceptable Whether this rank accepts the request.
/// @param reason Why this rank does not.
/// @site_param
/// @must_agree that all of `ranks` make the call.
/// @throws refusal on every rank, with the lowest objecting rank's `reason`.
/// @call_errors
ACTORS_EXPORT task<> refuse_unless(communicator ranks, bool is_acceptable, std::string reason,
                                   std::source_location site = std::source_location::current());

/// Why a service did not answer a request with its result.
enum class service_error : std::uint8_t {
  /// The ranks got a verdict.
  verdict = 1,
  /// A handler threw `refusal`.
  refused,
  /// `service_options::queue_limit` requests were waiting already.
  queue_full,
  /// Its turn did not come in time. It was not run.
  deadline_passed,
  /// The service was told to exit.
  stopped,
  /// A `receive` threw under `receive_failure::fails_message`, or the function of a `reduced` did;
  /// or a message or its reply could not travel, or was forwarded too often.
  /// The ranks have kept their state.
  message_failed,
};

/// What a service's `caf::error` carries.
struct service_failure {
  /// Why there is no result.
  service_error code = service_error::verdict;
  /// For a verdict, its report.
  std::string message = {};
  /// For a verdict, `group_error::json()`.
  std::string json = {};
};

/// The message that `watch_restarts` asks for: the ranks' state is gone, and new ranks have
/// started.
struct service_restart {
  /// How many restarts the service has used, this one included.
  int count = 0;
  /// For each rank of the new world, its index in `service::rank`. Those of lost processes are
  /// missing.
  std::vector<int> ranks = {};
  /// The report of the verdict that ended the last ranks.
  std::string message = {};
  /// Its `group_error::json()`.
  std::string json = {};
};

} // namespace actors
