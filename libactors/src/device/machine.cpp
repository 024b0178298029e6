#include "device/machine.hpp"

#include "device/host_memory.hpp"
#include "device/selection.hpp"

#include <algorithm>

namespace actors::detail {

const std::vector<gpu_info>& machine::selected() {
  std::scoped_lock lock{mutex_};
  if (!selected_) {
    gpu_survey survey = settings_.device.kind() == device_kind::cpu ? gpu_survey{} : survey_gpus();
    selected_ = select_gpus(settings_.device, survey);
    absence_ = survey.absence;
  }
  return *selected_;
}

const gpu_info* machine::gpu_of(int local_rank) {
  const std::vector<gpu_info>& gpus = selected();
  return gpus.empty() ? nullptr : &gpus[local_rank % gpus.size()];
}

std::string machine::reason() {
  if (settings_.device.kind())
    return "asked for as \"" + settings_.device.to_string() + "\"";
  return selected().empty() ? "chosen automatically, because " + absence_
                            : "chosen automatically, by local rank";
}

budget_share machine::host_share() {
  std::scoped_lock lock{mutex_};
  if (!host_memory_)
    host_memory_ = measure_host_memory();
  return {settings_.host_memory, *host_memory_, settings_.local_ranks};
}

budget_share machine::device_share(gpu& taken) {
  const std::vector<gpu_info>& gpus = selected();
  int index = taken.info().index;
  int sharers = 0;
  for (int rank = 0; rank < settings_.local_ranks; ++rank)
    sharers += gpus[rank % gpus.size()].index == index ? 1 : 0;
  std::scoped_lock lock{mutex_};
  if (!gpu_memory_.contains(index))
    gpu_memory_.emplace(index, taken.measure());
  return {settings_.device_memory, gpu_memory_[index], std::max(sharers, 1)};
}

} // namespace actors::detail
