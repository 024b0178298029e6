#pragma once

#include "actors/buffer.hpp"
#include "device/pool.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

namespace actors::detail {

/// A plan as the report shows it.
struct recorded_plan {
  workload work;
  memory_kind where;
  /// What was left of the budget.
  std::uint64_t room;
  chunk_plan plan;
};

/// Whether a verdict stopped work that had already been queued.
enum class aftermath : std::uint8_t { intact, spoiled };

/// What a wait for the GPU does after `interrupt`. Only the body's waits are there to report it.
enum class on_verdict : std::uint8_t { give_up, wait_on };

/// What stands behind a rank's `device_context`. Making one costs nothing: budgets are measured and
/// the GPU is taken on first use. Any thread may use it.
class device_state {
public:
  device_state(std::shared_ptr<machine> host, int local_rank)
      : host_(std::move(host)), local_rank_(local_rank) {}

  machine& host() const { return *host_; }

  /// The GPU that this rank has or would take, or null on the CPU.
  const gpu_info* chosen() const { return host_->gpu_of(local_rank_); }

  /// Whether the GPU has been taken. It is one load, for the path of host calls.
  bool has_gpu() const { return has_gpu_.load(std::memory_order_acquire); }

  /// Takes the GPU if need be. Throws `device_error`, with the reason, on the CPU.
  const std::shared_ptr<gpu>& take_gpu();

  stream_handle stream(std::size_t number);
  std::vector<stream_handle> streams() const;

  ledger& account(memory_kind where);
  std::uint64_t cached(memory_kind where) const;
  buffer allocate(element_kind type, buffer_shape shape, memory_kind where,
                  trimming trim = trimming::allowed);

  /// Throws `usage_error` unless `pointer` is in this rank's GPU.
  void require_on_device(const void* pointer);

  /// Throws `usage_error` if the GPU has been taken and `pointer` is in device memory.
  void require_on_host(const void* pointer) const;

  /// Copies between pageable and device memory through pinned memory, and waits for the end.
  void upload(std::byte* to, const std::byte* from, std::size_t bytes, stream_handle stream,
              on_verdict rule = on_verdict::give_up);
  void download(std::byte* to, const std::byte* from, std::size_t bytes, stream_handle stream,
                on_verdict rule = on_verdict::give_up);

  /// Returns once the work on `stream` is done, or throws what `interrupt` was given.
  void synchronize(stream_handle stream);
  void wait_for(const stream_mark& mark, on_verdict rule = on_verdict::give_up);

  /// Tells the waits of a verdict. From now on they give up after `patience`; and if work was
  /// spoiled, the next wait throws even if its mark passes, since an aborted kernel ends normally.
  void interrupt(std::exception_ptr verdict, aftermath work,
                 std::chrono::duration<double> patience);

  /// Undoes `interrupt`: the rank has recovered.
  void resume();

  chunk_plan plan(const workload& work, memory_kind where);

  /// The latest plan for each workload.
  std::vector<recorded_plan> plans() const;

  /// From now on, adds each device block that it hands out to `kept`; or stops, if that is null.
  void keep_blocks_in(std::vector<std::shared_ptr<void>>* kept);

  /// Records a reason for which calls were staged through the host.
  void note_staging(const std::string& reason);
  std::set<std::string> staging_reasons() const;

private:
  void require_no_capture(stream_handle stream);
  const std::shared_ptr<ledger>& host_account();
  memory_pool& pool(memory_kind where);

  std::shared_ptr<machine> host_;
  int local_rank_;

  // Each of these is set once, under `setup_mutex_`.
  mutable std::mutex setup_mutex_;
  std::shared_ptr<ledger> host_account_;
  std::shared_ptr<memory_pool> host_pool_;
  std::shared_ptr<gpu> gpu_;
  std::shared_ptr<ledger> device_account_;
  std::shared_ptr<memory_pool> device_pool_;
  std::shared_ptr<memory_pool> pinned_pool_;
  std::shared_ptr<void> staging_;
  std::atomic<bool> has_gpu_ = false;

  std::mutex staging_mutex_;

  mutable std::mutex mutex_;
  std::map<std::size_t, stream_handle> streams_;
  std::vector<recorded_plan> plans_;
  std::vector<std::shared_ptr<void>>* kept_blocks_ = nullptr;
  std::set<std::string> staging_reasons_;
  std::exception_ptr verdict_;
  aftermath aftermath_ = aftermath::intact;
  std::chrono::duration<double> patience_{};
};

} // namespace actors::detail
