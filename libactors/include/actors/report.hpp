#pragma once

#include "actors/detail/export.hpp"
#include "actors/options.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace actors {

/// Turns a saved report back into text, followed by the ranks' histories side by side.
/// @param json The report, as from `group_error::json`.
/// @param calls How many of the last calls to show.
/// @throws error with the cause, if `json` is not a report that it can read.
ACTORS_EXPORT std::string explain(std::string_view json, std::size_t calls = 16);

/// What `actors info` prints: the versions, GPUs and transports here, and rank 0's device and
/// budgets.
/// @param given The options that choose the device and the budgets.
/// @options_error
ACTORS_EXPORT std::string system_report(const options& given = {});

/// Says where each rank is in this user's running jobs on this host, without disturbing them.
/// @param pid If given, only the jobs that this process is in or has started.
/// @throws error if there is no such job.
ACTORS_EXPORT std::string job_status(std::optional<int> pid = std::nullopt);

/// The same as `job_status`, followed by each rank's stack, host and process id. A rank that is in
/// no call has a stack only if its job has `options::signal_handlers`.
/// @param pid If given, only the jobs that this process is in or has started.
/// @throws error if there is no such job.
ACTORS_EXPORT std::string job_stacks(std::optional<int> pid = std::nullopt);

} // namespace actors
