#pragma once

#include "device/gpu.hpp"

#include <string>

namespace actors::detail {

/// The host's memory as this process may use it: the least that the machine and each control group
/// above the process allow. Files are read under `root`.
memory_amount measure_host_memory(const std::string& root = "");

} // namespace actors::detail
