// A build without NCCL's header makes no device calls.

#include "actors/device.hpp"
#include "gpu/device_queue.hpp"

namespace actors::detail {

namespace {

constexpr const char* absence = "this build of libactors has no NCCL support";

} // namespace

// NOLINTBEGIN(performance-unnecessary-value-param)
std::unique_ptr<device_queue> make_device_queue(std::shared_ptr<device_state> /*device*/,
                                                int /*world_rank*/, device_limits /*limits*/,
                                                device_hooks /*hooks*/) {
  throw device_error{absence};
}
// NOLINTEND(performance-unnecessary-value-param)

int nccl_version() {
  throw device_error{absence};
}

} // namespace actors::detail
