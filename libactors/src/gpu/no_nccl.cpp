// A build without NCCL's header stages all its device calls.

#include "gpu/nccl_library.hpp"

namespace actors::detail {

std::unique_ptr<const nccl_library> load_nccl() {
  throw device_error{"this build of libactors has no NCCL support"};
}

} // namespace actors::detail
