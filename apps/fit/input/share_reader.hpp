#pragma once

#include "input/csv_layout.hpp"

#include <actors/rank_context.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace fit {

/// How the rows are dealt out to the ranks.
enum class partition_kind : std::uint8_t { ranges, rows, files };

std::string_view name_of(partition_kind kind);

/// Where the events come from.
struct event_source {
  std::vector<std::string> paths;
  csv_request columns;
  /// Unset, it is `files` if there is one for each rank or one is a pipe, and otherwise `rows`.
  std::optional<partition_kind> partition;
};

using row_sink = std::function<void(double value, double weight)>;

/// Gives `sink` this rank's rows, and returns the partition that was used. Every rank calls it, and
/// every rank throws a `job_error` if any could not read its rows.
partition_kind read_share(actors::rank_context& self, const event_source& source,
                          const row_sink& sink);

} // namespace fit
