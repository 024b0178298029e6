#include "device/thrust_launch.hpp"

#include <thrust/system/cuda/execution_policy.h>

#include <stdexcept>
#include <string>

namespace pauli {

namespace {

void require(cudaError_t code) {
  if (code != cudaSuccess)
    throw std::runtime_error{std::string{"cannot use the GPU: "} + cudaGetErrorString(code)};
}

void launch(const any_pass& pass, std::uint32_t workers, CUstream_st* stream) {
  launch_with(thrust::cuda::par_nosync.on(stream), pass, workers);
}

// Left to its first use, loading a kernel could wait for a call that waits for this rank.
template <class... Passes>
void load_kernels(const std::variant<Passes...>&, CUstream_st* stream) {
  (launch(Passes{}, 0, stream), ...);
}

std::uint32_t prepare(int gpu, CUstream_st* stream) {
  int processors = 0;
  int threads = 0;
  require(cudaSetDevice(gpu));
  require(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, gpu));
  require(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, gpu));
  load_kernels(any_pass{}, stream);
  // Thrust gives each thread two workers.
  return static_cast<std::uint32_t>(2 * processors * threads);
}

} // namespace

const back_end* cuda_back_end() {
  static constexpr back_end cuda{true, prepare, launch};
  return &cuda;
}

} // namespace pauli
