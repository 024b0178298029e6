#pragma once

struct CUstream_st; // NOLINT(readability-identifier-naming)

// These exist only in a build with nvcc. They use the calling thread's current GPU.
namespace faulty_kernels {

/// Left to a kernel's first launch, loading could wait for a call that waits for this rank.
void load();

/// Queues a kernel that runs until `release_stuck` is called.
void launch_stuck(CUstream_st* stream);
void release_stuck();

/// Queues a kernel whose assertion fails.
void launch_assertion(CUstream_st* stream);

} // namespace faulty_kernels
