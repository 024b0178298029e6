#include <actors/actors.hpp>

#include <cuda_fp16.h>

__global__ void halve(__half* values) {
  values[threadIdx.x] = __hdiv(values[threadIdx.x], __float2half(2));
}

/// Compiled and linked, but not called: it needs a GPU.
void average(actors::communicator& world, __half* values, cudaStream_t stream) {
  halve<<<1, 32, 0, stream>>>(values);
  world.all_reduce(actors::device_span<__half>{values, 32, stream}, actors::sum);
}
