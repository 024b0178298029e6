#pragma once

#include "actors/device_choice.hpp"
#include "device/gpu.hpp"

#include <vector>

namespace actors::detail {

/// The GPUs of `survey` that `choice` deals to the local ranks, in turn; none means the CPU.
/// Throws `device_error` if it asks for one that is not there.
std::vector<gpu_info> select_gpus(const device_choice& choice, const gpu_survey& survey);

} // namespace actors::detail
