#pragma once

#include "actors/error.hpp"
#include "actors/experimental/launcher_state.hpp"
#include "actors/options.hpp"

#include <memory>

namespace actors::detail {

using experimental::launcher_state;

class launcher_store;

/// All that a process knows of its job before it has met the others.
struct launch_info : job_ticket {
  /// With neither address nor broadcast: what names the job among this user's on this host.
  std::string key = {};
  /// The address that peers are to reach this process at, if the user has chosen one.
  std::string advertised = {};
  /// Set if the address and the secret are to come through the launcher, by `get_directions`.
  std::function<launcher_store&()> store = nullptr;
  /// Lines to end a report on missing processes, each after a line break: why they are expected.
  std::string expectation = {};
  /// Null unless `actors run` started this process.
  std::shared_ptr<launcher_state> launcher = {};
  /// How long the processes may take to come before the time-out begins to count.
  std::chrono::seconds grace{0};
  /// It is called again and again while the processes meet, and throws to call the start off.
  std::function<void()> check = [] {};
};

/// Checks and completes a ticket. Throws `usage_error`.
launch_info launch_info_from(const job_ticket& ticket);

/// Reads the variables of the launcher that has started this process, if one has. Throws
/// `usage_error`, naming a bad one.
std::optional<launch_info> launch_info_from_variables();

/// Whether a launcher has started this process as one of several.
bool is_one_of_several();

/// The error of a job across hosts whose launcher cannot pass on the address.
usage_error no_directions(std::string_view cause);

/// Names the running kernel and the network namespace.
std::string this_host();

/// How `process` has ended, if `actors run` has seen it do so.
std::optional<std::string> fate_of(const launcher_state& launcher, int process);

/// Has `actors run` print a report, unless it has done so before.
void post_report(launcher_state& launcher, const std::string& report,
                 launcher_state::report_stage how = launcher_state::report_stage::written);

/// Leaves `actors run` the report of a job's verdict, or word that it had none.
void post_outcome(launcher_state& launcher, const std::optional<std::string>& report);

} // namespace actors::detail
