#pragma once

#include "actors/options.hpp"
#include "cluster/launcher.hpp"
#include "device/machine.hpp"
#include "protocol/position.hpp"

namespace actors::detail {

/// A job's options with nothing left unset.
struct settings {
  int ranks = 1;
  /// The cores that this process may run on.
  int cores = 1;
  transport_kind transport = transport_kind::shared;
  seconds timeout = std::chrono::minutes{10};
  seconds warn_after{30};
  seconds lost_after{60};
  /// Set if this is one of several processes, or was started by a launcher.
  std::optional<launch_info> launch;
  bool rank_order = false;
  std::optional<bool> ucx;
  /// Whether `actors status` can look in.
  bool shows_status = false;
  int history = 256;
  bool compare_sites = false;
  bool check_finite = false;
  bool summary = false;
  /// Paths, or empty.
  std::string report;
  std::string trace;
  device_settings devices;
  bool has_chosen_threads = false;
  /// It never throws, and takes one message at a time.
  log_sink log;

  /// What `actors run` shares with its processes; null if it did not start this one.
  launcher_state* launcher() const { return launch ? launch->launcher.get() : nullptr; }
};

/// Checks `given`, and fills in from the `ACTORS_*` variables what it leaves unset. Throws
/// `usage_error`, naming the option or variable.
options with_variables(options given);

/// What a job does about a launcher unless its options say.
enum class launcher_rule : std::uint8_t { ignored, joined };

/// The same, with defaults for the rest. Throws `device_error` if a GPU that it asks for is
/// missing.
settings resolve(const options& given, launcher_rule launcher = launcher_rule::ignored);

} // namespace actors::detail
