#pragma once

#include "actors/detail/export.hpp"
#include "actors/options.hpp"

#include <cstddef>
#include <string>
#include <string_view>

namespace actors {

/// Turns a saved report back into text, followed by the last `calls` calls of the ranks' histories
/// side by side. Throws `error`, with the cause, if `json` is not a report that it can read.
ACTORS_EXPORT std::string explain(std::string_view json, std::size_t calls = 16);

/// What `actors info` prints: the versions, GPUs and transports here, and the device and budgets
/// that `given` would give rank 0.
ACTORS_EXPORT std::string system_report(const options& given = {});

/// Says where each rank is in this user's running jobs on this host, without disturbing them: all
/// jobs, or those that the process `pid` is in or has started. Throws `error` if there is none.
ACTORS_EXPORT std::string job_status(std::optional<int> pid = std::nullopt);

} // namespace actors
