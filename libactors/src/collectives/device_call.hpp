#pragma once

#include "collectives/pending_call.hpp"
#include "transport/nccl/device_job.hpp"

#include <vector>

namespace actors::detail {

class member;

/// The calls of one request that are on device memory. The ranks agree on a stand-in for each,
/// which has its fingerprint and no payload; then they go to NCCL together, as one job.
struct device_call {
  std::shared_ptr<device_job> job = std::make_shared<device_job>();
  std::vector<pending_call*> parts;
  std::vector<call> stand_ins;
  /// One for each part that is a send or receive. It joins the job when it is matched.
  std::vector<device_transfer> transfers;
  /// The streams of its buffers.
  std::vector<stream_handle> streams;
  /// In an exchange, the counts that the stand-in carries to the receivers.
  std::vector<std::size_t> parcel_counts;
  /// And the stream of the buffers that it receives.
  stream_handle parcel_stream = nullptr;

  // These belong to the holder of the engine's lock.
  std::size_t unagreed = 0;
  /// How far the job must have come for the calls to be over.
  job_stage goal = job_stage::finished;
  /// The latest job with parts that went ahead of the rest.
  std::shared_ptr<device_job> early;
  /// Why one of the parts will never be agreed.
  std::shared_ptr<const verdict> doomed_by;

  /// Hands over what an exchange received, and makes later work on each of `followers` see the
  /// result. It does nothing unless the calls are complete.
  void conclude(std::span<const stream_handle> followers);
};

/// Sets `on_device` in a call that has passed `check_call`, and checks that its buffers are where
/// it says they are. Throws `usage_error`.
void check_memory(call& made, int rank, device_state& device);

/// Readies those of `calls` that are on device memory, which may reorder them. Throws
/// `usage_error`, and `device_error` if there is no NCCL.
std::unique_ptr<device_call> prepare_device_call(member& self, call_group calls, job_stage goal);

} // namespace actors::detail
