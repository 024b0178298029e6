#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace actors::detail {

#define ACTORS_CUDA_FUNCTIONS(X)                                                                   \
  X(cudaDeviceGetPCIBusId)                                                                         \
  X(cudaDeviceGetStreamPriorityRange)                                                              \
  X(cudaDriverGetVersion)                                                                          \
  X(cudaEventCreateWithFlags)                                                                      \
  X(cudaEventDestroy)                                                                              \
  X(cudaEventQuery)                                                                                \
  X(cudaEventRecord)                                                                               \
  X(cudaFree)                                                                                      \
  X(cudaFreeHost)                                                                                  \
  X(cudaGetDevice)                                                                                 \
  X(cudaGetDeviceCount)                                                                            \
  X(cudaGetDeviceProperties)                                                                       \
  X(cudaGetErrorName)                                                                              \
  X(cudaGetErrorString)                                                                            \
  X(cudaGetLastError)                                                                              \
  X(cudaGraphDestroy)                                                                              \
  X(cudaGraphExecDestroy)                                                                          \
  X(cudaGraphInstantiateWithFlags)                                                                 \
  X(cudaGraphLaunch)                                                                               \
  X(cudaMemGetInfo)                                                                                \
  X(cudaMemcpy2DAsync)                                                                             \
  X(cudaMemcpyAsync)                                                                               \
  X(cudaMemcpyPeerAsync)                                                                           \
  X(cudaMemsetAsync)                                                                               \
  X(cudaPointerGetAttributes)                                                                      \
  X(cudaRuntimeGetVersion)                                                                         \
  X(cudaSetDevice)                                                                                 \
  X(cudaStreamBeginCapture)                                                                        \
  X(cudaStreamCreateWithPriority)                                                                  \
  X(cudaStreamDestroy)                                                                             \
  X(cudaStreamEndCapture)                                                                          \
  X(cudaStreamIsCapturing)                                                                         \
  X(cudaStreamWaitEvent)                                                                           \
  X(cudaThreadExchangeStreamCaptureMode)

// The runtime cannot tell a thread that has GPU 0 from one that has none, nor take a GPU away
// again.
#define ACTORS_DRIVER_FUNCTIONS(X)                                                                 \
  X(cuCtxGetCurrent)                                                                               \
  X(cuCtxPopCurrent_v2)                                                                            \
  X(cuCtxPushCurrent_v2)                                                                           \
  X(cuDeviceGet)                                                                                   \
  X(cuDevicePrimaryCtxRetain)

/// Every way in which the library reaches CUDA, NVTX and NCCL.
struct entry_points {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define ACTORS_MEMBER(name) decltype(&::name) name = nullptr;
  ACTORS_CUDA_FUNCTIONS(ACTORS_MEMBER)
  ACTORS_DRIVER_FUNCTIONS(ACTORS_MEMBER)
#undef ACTORS_MEMBER
  // cuda_runtime.h overloads these two, so their types cannot be deduced.
  cudaError_t (*cudaMalloc)(void**, size_t) = nullptr;
  cudaError_t (*cudaHostAlloc)(void**, size_t, unsigned) = nullptr;

  void (*push_range)(const char* name) = nullptr;
  void (*pop_range)() = nullptr;

  /// Loads NCCL. Returns null, or why it could not.
  const char* (*load_nccl)() = nullptr;
  /// One of the loaded NCCL's functions, or null.
  void* (*find_in_nccl)(const char* name) = nullptr;
};

/// The table in use: the static CUDA runtime and the system's NCCL. It is not exported; a test
/// that links the library's objects may overwrite it while no job runs.
entry_points& cuda();

} // namespace actors::detail
