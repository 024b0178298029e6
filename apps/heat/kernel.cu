#include "kernel.hpp"

#include <stdexcept>
#include <string>

namespace heat {

namespace {

__global__ void sweep(const double* __restrict__ from, double* __restrict__ to, tile part,
                      double rate) {
  std::size_t column = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  std::size_t row = std::size_t{blockIdx.y} * blockDim.y + threadIdx.y;
  if (row < part.rows && column < part.columns) {
    std::size_t cell = part.first + row * part.pitch + column;
    to[cell] = next_value(from + cell, part.pitch, rate);
  }
}

void require(cudaError_t code) {
  if (code != cudaSuccess)
    throw std::runtime_error{std::string{"the CUDA kernel failed: "} + cudaGetErrorString(code)};
}

} // namespace

void diffuse_on_gpu(const double* from, double* to, const tile& part, double rate, int gpu,
                    CUstream_st* stream) {
  dim3 threads{32, 8};
  dim3 blocks{static_cast<unsigned>((part.columns + threads.x - 1) / threads.x),
              static_cast<unsigned>((part.rows + threads.y - 1) / threads.y)};
  require(cudaSetDevice(gpu));
  sweep<<<blocks, threads, 0, stream>>>(from, to, part, rate);
  require(cudaGetLastError());
}

void load_gpu_kernel(int gpu) {
  cudaFuncAttributes unused;
  require(cudaSetDevice(gpu));
  require(cudaFuncGetAttributes(&unused, sweep));
}

} // namespace heat
