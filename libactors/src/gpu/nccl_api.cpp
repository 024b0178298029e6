#include "gpu/nccl_api.hpp"

#include "device/cuda/entry_points.hpp"
#include "gpu/link_handshake.hpp"

#include <fmt/core.h>

namespace actors::detail {

/// The first that raises the abort flags of a group's communicators before it frees any.
constexpr int oldest_nccl = 22203;

nccl_api nccl_api::load() {
  if (const char* failure = cuda().load_nccl())
    throw device_error{fmt::format("NCCL could not be loaded: {}", failure)};
  nccl_api api;
  const char* missing = nullptr;
  auto bind = [&]<class Function>(Function& entry, const char* name) {
    entry = reinterpret_cast<Function>(cuda().find_in_nccl(name));
    missing = entry == nullptr ? name : missing;
  };
#define ACTORS_BIND(name) bind(api.name, #name);
  ACTORS_NCCL_FUNCTIONS(ACTORS_BIND)
#undef ACTORS_BIND
  if (api.ncclGetVersion != nullptr)
    api.ncclGetVersion(&api.version);
  if (api.version < oldest_nccl)
    throw device_error{fmt::format("NCCL is {}, but {} or later is needed",
                                   nccl_version_text(api.version), nccl_version_text(oldest_nccl))};
  if (missing != nullptr)
    throw device_error{fmt::format("NCCL {} has no {}", nccl_version_text(api.version), missing)};
  return api;
}

void nccl_api::check(ncclResult_t code, const char* call) const {
  if (code == ncclSuccess || code == ncclInProgress)
    return;
  std::string message = fmt::format("{} failed: {}", call, ncclGetErrorString(code));
  // NCCL keeps one such text for the whole process, so it may be about another rank.
  if (const char* detail = ncclGetLastError(nullptr); detail != nullptr && *detail != '\0')
    message += fmt::format(" (NCCL's last message in this process: {})", detail);
  throw nccl_error{message, code == ncclRemoteError};
}

bool nccl_api::is_busy(ncclComm_t comm) const {
  ncclResult_t state = ncclSuccess;
  check(ncclCommGetAsyncError(comm, &state), "ncclCommGetAsyncError");
  check(state, "NCCL's work in the background");
  return state == ncclInProgress;
}

} // namespace actors::detail
