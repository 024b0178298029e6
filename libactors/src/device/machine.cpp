#include "device/machine.hpp"

#include "device/host_memory.hpp"
#include "device/selection.hpp"

#include <algorithm>
#include <cstdlib>

namespace actors::detail {

namespace {

gpu_survey survey_for(const device_choice& choice) {
  return choice.kind() == device_kind::cpu ? gpu_survey{} : survey_gpus();
}

std::vector<std::string> uuids_of(const std::vector<gpu_info>& gpus) {
  std::vector<std::string> uuids(gpus.size());
  std::ranges::transform(gpus, uuids.begin(), &gpu_info::uuid);
  return uuids;
}

/// How many of `count` local ranks from `first` are dealt the GPU `uuid` out of `gpus`.
int count_dealt(const std::string& uuid, const std::vector<std::string>& gpus, int first,
                int count) {
  int dealt = 0;
  for (int rank = first; rank < first + count && !gpus.empty(); ++rank)
    dealt += gpus[rank % gpus.size()] == uuid ? 1 : 0;
  return dealt;
}

} // namespace

gpu_list list_gpus(const device_choice& choice) {
  if (!choice.kind() && std::getenv("CUDA_VISIBLE_DEVICES") == nullptr)
    return std::nullopt;
  return uuids_of(select_gpus(choice, survey_for(choice)));
}

const std::vector<gpu_info>& machine::selected() {
  std::scoped_lock lock{mutex_};
  if (!selected_) {
    survey_ = survey_for(settings_.device);
    selected_ = select_gpus(settings_.device, survey_);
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
  return selected().empty() ? "chosen automatically, because " + survey_.absence
                            : "chosen automatically, by local rank";
}

budget_share machine::host_share() {
  std::scoped_lock lock{mutex_};
  if (!host_memory_)
    host_memory_ = measure_host_memory();
  return {settings_.host_memory, *host_memory_, settings_.local_ranks};
}

// A process that has not looked chose `auto`, so it takes all that it sees. That is taken to be
// what this one sees.
int machine::ranks_on(const std::string& uuid) {
  const std::vector<gpu_info>& own = selected();
  if (settings_.processes.empty())
    return count_dealt(uuid, uuids_of(own), 0, settings_.local_ranks);
  std::vector<std::string> visible = uuids_of(survey_.gpus);
  int sharers = 0;
  int first = 0;
  for (const host_process& each : settings_.processes) {
    sharers += count_dealt(uuid, each.gpus ? *each.gpus : visible, first, each.ranks);
    first += each.ranks;
  }
  return sharers;
}

budget_share machine::device_share(gpu& taken) {
  int index = taken.info().index;
  int sharers = ranks_on(taken.info().uuid);
  std::scoped_lock lock{mutex_};
  if (!gpu_memory_.contains(index))
    gpu_memory_.emplace(index, taken.measure());
  return {settings_.device_memory, gpu_memory_[index], std::max(sharers, 1)};
}

} // namespace actors::detail
