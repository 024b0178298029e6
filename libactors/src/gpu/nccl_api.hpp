#pragma once

#include "gpu/nccl_library.hpp"

#include <nccl.h>

namespace actors::detail {

#define ACTORS_NCCL_FUNCTIONS(X)                                                                   \
  X(ncclGetVersion)                                                                                \
  X(ncclAllGather)                                                                                 \
  X(ncclAllReduce)                                                                                 \
  X(ncclBroadcast)                                                                                 \
  X(ncclCommAbort)                                                                                 \
  X(ncclCommDestroy)                                                                               \
  X(ncclCommFinalize)                                                                              \
  X(ncclCommGetAsyncError)                                                                         \
  X(ncclCommInitRankConfig)                                                                        \
  X(ncclGetErrorString)                                                                            \
  X(ncclGetLastError)                                                                              \
  X(ncclGetUniqueId)                                                                               \
  X(ncclGroupEnd)                                                                                  \
  X(ncclGroupStart)                                                                                \
  X(ncclRecv)                                                                                      \
  X(ncclReduce)                                                                                    \
  X(ncclReduceScatter)                                                                             \
  X(ncclSend)

/// The entry points of the loaded NCCL.
struct nccl_api {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define ACTORS_MEMBER(name) decltype(&::name) name = nullptr;
  ACTORS_NCCL_FUNCTIONS(ACTORS_MEMBER)
#undef ACTORS_MEMBER
  int version = 0;

  /// Throws `device_error` if the library is missing or too old.
  static nccl_api load();

  /// Throws `nccl_error` unless `code` means success or progress.
  void check(ncclResult_t code, const char* call) const;

  /// Whether `comm` is still busy with the last call. Throws its error if it has one.
  bool is_busy(ncclComm_t comm) const;

  /// Makes the calls of `body` as one group, which is closed on every path.
  template <class Body>
  void group(Body body) const {
    check(ncclGroupStart(), "ncclGroupStart");
    try {
      body();
    } catch (...) {
      ncclGroupEnd();
      throw;
    }
    check(ncclGroupEnd(), "ncclGroupEnd");
  }
};

} // namespace actors::detail
