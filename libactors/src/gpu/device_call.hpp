#pragma once

#include "collectives/pending_call.hpp"
#include "gpu/nccl_op.hpp"

#include <vector>

namespace actors::detail {

class member;

/// The calls of one request that are on device memory. The ranks agree on a host announcement for
/// each, which has its fingerprint and no payload; then they go to NCCL together, as one job.
struct device_call {
  std::shared_ptr<nccl_op> job = std::make_shared<nccl_op>();
  std::vector<pending_call*> parts;
  std::vector<call> host_announcements;
  /// One for each part that is a send or receive. It joins the job when it is matched.
  std::vector<device_transfer> transfers;
  /// The streams of its buffers.
  std::vector<stream_handle> streams;
  /// In an exchange, the counts that the host announcement carries to the receivers.
  std::vector<std::size_t> parcel_counts;
  /// And the stream of the buffers that it receives.
  stream_handle parcel_stream = nullptr;

  // These belong to the holder of the engine's lock.
  std::size_t unagreed = 0;
  /// How far the job must have come for the calls to be over.
  op_stage goal = op_stage::finished;
  /// The latest job with parts that went ahead of the rest.
  std::shared_ptr<nccl_op> early;
  /// Why one of the parts will never be agreed.
  std::shared_ptr<const verdict> aborted_by;

  /// Hands over what an exchange received, and makes later work on each of `followers` see the
  /// result. It does nothing unless the calls are complete.
  void conclude(std::span<const stream_handle> followers);
};

/// Sets `on_device` in a call that has passed `check_call`, and checks that its buffers are where
/// it says they are. Throws `usage_error`.
void check_memory(call& made, int rank, device_state& device);

/// Readies those of `calls` that are on device memory, which may reorder them. Throws
/// `usage_error`, and `device_error` if there is no NCCL.
std::unique_ptr<device_call> prepare_device_call(member& self, call_list calls, op_stage goal);

} // namespace actors::detail
