#include "actors/device.hpp"
#include "actors/report.hpp"
#include "device/device_state.hpp"
#include "device/text.hpp"
#include "gpu/link_handshake.hpp"
#include "gpu/nccl_library.hpp"
#include "job/settings.hpp"
#include "transport/network.hpp"

#include <fmt/format.h>

namespace actors {

namespace {

std::string cuda_text(const detail::gpu_survey& survey) {
  if (survey.runtime_version == 0)
    return "not in this build";
  return fmt::format("runtime {}, {}", detail::cuda_version_text(survey.runtime_version),
                     survey.driver_version == 0
                         ? "no driver"
                         : "driver " + detail::cuda_version_text(survey.driver_version));
}

std::string first_rank_text(const detail::settings& chosen) {
  auto host = std::make_shared<detail::machine>(chosen.devices);
  device_context device{std::make_shared<detail::device_state>(host, 0)};
  // This takes the GPU, whose free memory cannot be known otherwise.
  device.usage();
  return device.report();
}

} // namespace

std::string system_report(const options& given) {
  detail::settings chosen = detail::resolve_locally(given);
  detail::gpu_survey survey = detail::survey_gpus();
  std::string nccl;
  bool can_use_nccl = !survey.gpus.empty();
  try {
    nccl = detail::nccl_version_text(detail::load_nccl()->version());
  } catch (const device_error& failure) {
    nccl = failure.what();
    can_use_nccl = false;
  }

  std::string text = fmt::format("libactors: {}\nCUDA: {}\nNCCL: {}\ncores: {}\n", ACTORS_VERSION,
                                 cuda_text(survey), nccl, chosen.cores);
  if (survey.gpus.empty())
    text += fmt::format("GPUs: none, because {}\n", survey.absence);
  for (const detail::gpu_info& gpu : survey.gpus)
    text += fmt::format("GPU {}: {}, {}, {}, compute capability {}\n", gpu.index, gpu.name,
                        gpu.pci_bus_id, detail::size_text(gpu.total_bytes), gpu.capability);
  text += fmt::format("transports: {} for host memory; {} for device memory\nbetween hosts: {}\n",
                      chosen.transport == transport_kind::shared ? "shared (or mailbox)"
                                                                 : "mailbox (or shared)",
                      can_use_nccl                                    ? "nccl"
                      : survey.gpus.empty() || !chosen.device_staging ? "none"
                                                                      : "staging",
                      detail::has_ucx_support() ? "ucx if it loads, else mailbox"
                                                : "mailbox, as UCX is not in this build");
  return text + fmt::format("\nrank 0 of {}\n{}", chosen.ranks, first_rank_text(chosen));
}

} // namespace actors
