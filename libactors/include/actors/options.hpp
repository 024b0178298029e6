#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace actors {

/// How payloads in host memory travel.
enum class transport_kind : std::uint8_t {
  /// Through shared memory. It is the fast one.
  shared,
  /// As CAF messages between the rank actors.
  mailbox,
};

enum class log_level : std::uint8_t { info, warning };

/// Takes what the library has to say, one message at a time, from any of a job's threads.
using log_sink = std::function<void(log_level level, std::string_view message)>;

/// The settings of a job. One that is left unset comes from its `ACTORS_*` variable, or else has
/// its default.
struct options {
  /// The ranks in this process. `ACTORS_RANKS`; by default, one for each usable core.
  std::optional<int> ranks;

  /// `ACTORS_TRANSPORT`; by default `shared`.
  std::optional<transport_kind> transport;

  /// How long a live rank may keep others waiting before the verdict `timeout`.
  /// `ACTORS_TIMEOUT`; by default 10 minutes.
  std::optional<std::chrono::duration<double>> timeout;

  /// How long it may do so before a warning names it. `ACTORS_WARN_AFTER`; by default 30 seconds.
  std::optional<std::chrono::duration<double>> warn_after;

  /// How many recent calls each rank remembers. `ACTORS_HISTORY`; by default 256, or 32 in a
  /// process of more than 1,024 ranks.
  std::optional<int> history;

  /// Whether the ranks must make each collective call from the same line. `ACTORS_COMPARE_SITES`.
  std::optional<bool> compare_sites;

  /// Whether a rank fails when it gives a reduction a NaN or an infinity. `ACTORS_CHECK_FINITE`.
  std::optional<bool> check_finite;

  /// Whether to log, at the end, who kept the others waiting. `ACTORS_SUMMARY`.
  std::optional<bool> summary;

  /// Where to save the report of a verdict, as JSON. `ACTORS_REPORT`.
  std::optional<std::string> report;

  /// Where to write a timeline of all calls, in the Chrome trace format. `ACTORS_TRACE`.
  std::optional<std::string> trace;

  /// Where warnings and the summary go. By default, to standard error.
  log_sink log;
};

} // namespace actors
