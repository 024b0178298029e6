// A build without the CUDA toolkit sees no GPU.

#include "actors/device.hpp"
#include "device/gpu.hpp"

namespace actors::detail {

namespace {

constexpr const char* absence = "this build of libactors has no CUDA support";

} // namespace

gpu_survey survey_gpus() {
  return {.gpus = {}, .absence = absence};
}

pointer_place locate(const void* /*pointer*/) {
  return {};
}

void make_current(int /*index*/) {
  throw device_error{absence};
}

beside_captures::beside_captures() = default;
beside_captures::~beside_captures() = default;
void beside_captures::stay() {}

profiler_range::profiler_range(const std::string& /*name*/) {}
profiler_range::~profiler_range() = default;

std::shared_ptr<gpu> open_gpu(const gpu_info& /*info*/) {
  throw device_error{absence};
}

} // namespace actors::detail
