#include "job/settings.hpp"

#include "cluster/descriptors.hpp"
#include "cluster/directions.hpp"
#include "device/cores.hpp"
#include "device/selection.hpp"
#include "diagnostics/output_file.hpp"
#include "job/sized_thread.hpp"
#include "protocol/report.hpp"

#include <algorithm>
#include <cstdio>
#include <mutex>

namespace actors::detail {

namespace {

log_sink guarded(log_sink sink) {
  return [sink = std::move(sink),
          mutex = std::make_shared<std::mutex>()](log_level level, std::string_view message) {
    std::scoped_lock lock{*mutex};
    try {
      if (sink) {
        sink(level, message);
        return;
      }
    } catch (...) { // NOLINT(bugprone-empty-catch): the message then goes to standard error
    }
    std::fprintf(stderr, "actors: %s%.*s\n", level == log_level::warning ? "warning: " : "",
                 static_cast<int>(message.size()), message.data());
  };
}

} // namespace

void settings::save_report(const verdict& outcome) const {
  if (report.empty())
    return;
  try {
    output_file file{report, "report"};
    file.write(report_json(outcome));
    file.close();
  } catch (const error& problem) {
    log(log_level::warning, problem.what());
  }
}

settings resolve_locally(const options& given, launcher_rule launcher) {
  reserve_standard_descriptors();
  options set = with_variables(given);
  settings all;
  device_settings& devices = all.devices;
  devices.device = set.device.value_or(devices.device);
  int gpus = 0;
  if (devices.device.kind() == device_kind::cuda)
    gpus = static_cast<int>(select_gpus(devices.device, survey_gpus()).size());

  all.cores = usable_cores();
  if (set.ticket)
    all.launch = launch_info_from(*set.ticket);
  else if (set.join.value_or(launcher == launcher_rule::joined))
    all.launch = launch_info_from_variables();
  if (all.launch && all.launch->processes > 1)
    all.gpus = list_gpus(devices.device);
  all.shows_status = all.launch || launcher == launcher_rule::joined;
  all.ranks =
      all.launch ? given.ranks.value_or(1) : set.ranks.value_or(gpus > 0 ? gpus : all.cores);
  all.lost_after = set.lost_after.value_or(all.lost_after);
  all.rank_order = set.rank_order.value_or(false);
  all.ucx = set.ucx;
  all.transport = set.transport.value_or(all.transport);
  all.timeout = set.timeout.value_or(all.timeout);
  all.warn_after = set.warn_after.value_or(all.warn_after);
  all.history = set.history.value_or(all.ranks > 1024 ? 32 : all.history);
  all.compare_sites = set.compare_sites.value_or(false);
  all.keep_stacks = set.keep_stacks.value_or(false);
  all.signal_handlers = set.signal_handlers.value_or(all.launcher() != nullptr);
  all.check_finite = set.check_finite.value_or(false);
  all.pin = set.pin.value_or(false);
  all.share_buffers = set.share_buffers.value_or(false);
  all.device_staging = set.device_staging.value_or(true);
  all.summary = set.summary.value_or(false);
  all.report = set.report.value_or("");
  all.trace = set.trace.value_or("");
  all.log = guarded(set.log);
  devices.host_memory = set.host_memory.value_or(budget{});
  devices.device_memory = set.device_memory.value_or(budget{});
  devices.precision = set.precision.value_or(devices.precision);
  devices.threads = set.threads.value_or(std::max(1, all.cores / all.ranks));
  all.has_chosen_threads = set.threads.has_value();
  all.stack_size = set.stack_size ? *set.stack_size : default_stack_bytes(all.ranks);
  devices.local_ranks = all.ranks;
  return all;
}

settings resolve(const options& given, launcher_rule launcher) {
  settings all = resolve_locally(given, launcher);
  get_directions(all);
  return all;
}

} // namespace actors::detail
