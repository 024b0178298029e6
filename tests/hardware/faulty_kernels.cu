#include "faulty_kernels.hpp"

#undef NDEBUG
#include <cassert>
#include <stdexcept>
#include <string>

namespace faulty_kernels {

namespace {

/// In pinned memory, which the host and the GPU reach at one address.
volatile int* is_released = nullptr;

__global__ void wait_for(const volatile int* flag) {
  while (*flag == 0) {
  }
}

__global__ void assert_positive(int value) {
  assert(value > 0);
}

void require(cudaError_t code) {
  if (code != cudaSuccess)
    throw std::runtime_error{std::string{"CUDA failed: "} + cudaGetErrorString(code)};
}

} // namespace

void load() {
  cudaFuncAttributes unused;
  require(cudaFuncGetAttributes(&unused, wait_for));
  require(cudaFuncGetAttributes(&unused, assert_positive));
  void* flag = nullptr;
  require(cudaHostAlloc(&flag, sizeof(int), cudaHostAllocMapped));
  is_released = static_cast<int*>(flag);
  *is_released = 0;
}

void launch_stuck(CUstream_st* stream) {
  wait_for<<<1, 1, 0, stream>>>(is_released);
  require(cudaGetLastError());
}

void release_stuck() {
  *is_released = 1;
}

void launch_assertion(CUstream_st* stream) {
  assert_positive<<<1, 1, 0, stream>>>(0);
  require(cudaGetLastError());
}

} // namespace faulty_kernels
