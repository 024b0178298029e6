#pragma once

#include "actors/budget.hpp"
#include "actors/device_choice.hpp"
#include "device/buffer_arena.hpp"
#include "device/gpu.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace actors::detail {

/// The UUIDs of the GPUs that a process deals to its ranks, in turn; none if it uses the CPU.
/// Unset if it has not looked.
using gpu_list = std::optional<std::vector<std::string>>;

/// The GPUs that `choice` selects, for the job's other processes. For `auto` it looks only if
/// CUDA_VISIBLE_DEVICES is set, since a job on host memory must otherwise leave CUDA alone.
gpu_list list_gpus(const device_choice& choice);

/// One of the job's processes on this host.
struct host_process {
  int ranks = 1;
  gpu_list gpus = {};
};

/// The options that concern devices, with their defaults filled in.
struct device_settings {
  device_choice device = {};
  budget host_memory = {};
  budget device_memory = {};
  element_kind precision = element_kind::f64;
  /// CPU threads for each rank.
  int threads = 1;
  /// The job's ranks on this host.
  int local_ranks = 1;
  /// Whose ranks those are, in their order. Empty if all are this process's.
  std::vector<host_process> processes = {};
};

/// One rank's part of a budget, and how it came about.
struct budget_share {
  budget whole;
  memory_amount memory;
  int sharers = 1;

  std::uint64_t limit() const {
    return whole.resolve(memory.total, memory.available) / static_cast<std::uint64_t>(sharers);
  }
};

/// What the ranks of one job in one process share. Each thing is measured once, on first use, so
/// that a rank that comes late gets the same share as the first.
class machine {
public:
  explicit machine(device_settings settings) : settings_(std::move(settings)) {}

  const device_settings& settings() const { return settings_; }

  /// The GPU of `local_rank`, or null for the CPU. Throws `device_error` if the choice is not met.
  const gpu_info* gpu_of(int local_rank);

  /// Why `gpu_of` gives what it does.
  std::string reason();

  budget_share host_share();
  budget_share device_share(gpu& taken);

  /// Where host buffers go so that other processes can read them; null if they do not. It is set
  /// before the ranks run.
  buffer_arena* arena() const { return arena_.get(); }
  void set_arena(std::shared_ptr<buffer_arena> arena) { arena_ = std::move(arena); }

  /// Notes that some stream will never finish. Freeing memory could then wait forever, on any GPU.
  void mark_wedged() { wedged_ = true; }
  bool is_wedged() const { return wedged_; }

private:
  const std::vector<gpu_info>& selected();
  int ranks_on(const std::string& uuid);

  device_settings settings_;
  std::shared_ptr<buffer_arena> arena_;
  std::mutex mutex_;
  std::optional<std::vector<gpu_info>> selected_;
  gpu_survey survey_;
  std::optional<memory_amount> host_memory_;
  std::map<int, memory_amount> gpu_memory_;
  std::atomic<bool> wedged_ = false;
};

} // namespace actors::detail
