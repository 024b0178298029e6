#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

// A stand-in for CUDA and NCCL, for tests only. It fills the library's table of entry points, so
// the production code runs unchanged. It is as unforgiving as their documentation allows:
//
// - Device memory faults when the host touches it, starts as junk, and is never reused.
// - Nothing runs inside the call that queues it. Work runs only while somebody polls for it.
// - Two accesses to the same memory that no event orders are reported, whatever the schedule.
// - NCCL blocks while it starts and connects, and both ends must connect the same directions at
//   once. Calls that do not match never end.
// - An aborted call ends normally, over junk. Freeing and aborting wait for all queued work, and
// the
//   end of a communicator for the graphs that use it.
// - A thread without a context makes one, and a capture in the global mode is easily broken.

namespace simulator {

enum class schedule : std::uint8_t {
  /// A poll runs only work that its event depends on.
  latest,
  /// A poll also runs other work, chosen by the seed.
  shuffled,
};

struct settings {
  int gpus = 2;
  std::size_t gpu_bytes = std::size_t{1} << 30U;
  unsigned seed = 1;
  schedule order = schedule::latest;
  /// What CUDA answers when it is asked for the number of GPUs.
  cudaError_t driver = cudaSuccess;
  bool has_nccl = true;
  /// A function that NCCL lacks.
  std::string missing_function = {};
  /// Whether communicators do not block whatever their configuration, as NCCL_COMM_BLOCKING=0 says.
  bool forces_non_blocking = false;
  /// Whether the GPUs are mapped into each other, as within a process. Allocating is then reported
  /// while a kernel waits for another rank's launch, which the allocation could hold up.
  bool maps_peers = false;
  /// Whether the abort of a communicator returns only when all its ranks have begun theirs.
  bool aborts_together = false;
  /// The same for a clean end.
  bool finalizes_together = true;
  /// The ranks of each communicator that are in other processes. They connect, and never launch.
  std::vector<int> elsewhere = {};
};

struct model;

/// The simulated GPUs, in place while this lives. At its end, each violation that was not taken
/// and each leak fails the test.
class gpus {
public:
  explicit gpus(settings chosen = {});
  gpus(const gpus&) = delete;
  gpus& operator=(const gpus&) = delete;
  ~gpus();

  /// The broken rules so far, which no longer fail the test.
  std::vector<std::string> take_violations();

  /// Runs all that can run, and says what each stream that is left waits for.
  std::vector<std::string> wait_graph();

  /// How often `function` has been called.
  std::size_t calls(const std::string& function) const;

  /// The calls of all functions that the calling thread has made.
  static std::map<std::string, std::size_t> calls_of_this_thread();

  /// Whether the calling thread is inside one of them.
  static bool is_in_call();

  /// Returns once `function` has been called `count` times.
  void await_calls(const std::string& function, std::size_t count) const;

  /// The names of the NVTX ranges so far.
  std::vector<std::string> ranges() const;

  /// Whether anybody has made a context on `gpu`.
  bool has_context(int gpu) const;

  /// Queues a kernel that runs until `release`.
  void hold(cudaStream_t stream);
  void release(cudaStream_t stream);

  /// Makes the `nth` next call of `function` with `gpu` current return `code`.
  void fail_call(const std::string& function, int gpu, int code, int nth = 1);

  /// Runs `action` at the start of the next call of `function` with `gpu` current.
  void before_call(const std::string& function, int gpu, std::function<void()> action);

  /// Makes NCCL on `gpu` never finish starting.
  void stall_startup(int gpu);

  /// Makes the communicators of `gpu` stop, and report an error in the background.
  void break_network(int gpu, int nccl_code);

  /// Makes `gpu` stop, and fail every call from now on, as after an illegal address.
  void fault(int gpu);

  /// Keeps memory that is never freed from failing the test.
  void allow_leaks();

private:
  std::unique_ptr<model> model_;
};

} // namespace simulator
