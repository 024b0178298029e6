#pragma once

#include "cluster/cluster.hpp"
#include "device/machine.hpp"

namespace actors::detail {

/// A job's options with nothing left unset.
struct settings : join_settings {
  /// Whether `actors status` can look in.
  bool shows_status = false;
  int history = 256;
  bool signal_handlers = false;
  bool check_finite = false;
  bool device_staging = true;
  /// Paths, or empty.
  std::string report;
  std::string trace;
  device_settings devices;
  bool has_chosen_threads = false;
  std::size_t stack_size = 0;
  /// Whether `timeout` holds only for the start.
  bool spares_late_ranks = false;
  /// If it is set, it gets the first verdict in one process of the job, before any rank does.
  std::function<void(const verdict&)> on_verdict;

  /// Writes the file `report`, if one is named, or warns that it cannot.
  void save_report(const verdict& outcome) const;
};

/// Checks `given`, and fills in from the `ACTORS_*` variables what it leaves unset. Throws
/// `usage_error`, naming the option or variable.
options with_variables(options given);

/// What a job does about a launcher unless its options say.
enum class launcher_rule : std::uint8_t { ignored, joined };

/// The same, with defaults for the rest. Throws `device_error` if a GPU that it asks for is
/// missing.
settings resolve_locally(const options& given, launcher_rule launcher = launcher_rule::ignored);

/// The same for a job that is about to start. It may wait for process 0, and throw as
/// `get_directions` does.
settings resolve(const options& given, launcher_rule launcher = launcher_rule::ignored);

} // namespace actors::detail
