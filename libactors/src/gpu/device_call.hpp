#pragma once

#include "collectives/device_calls.hpp"
#include "gpu/nccl_op.hpp"

#include <vector>

namespace actors::detail {

/// The calls of one request that are on device memory. The ranks agree on a host announcement for
/// each, which has its fingerprint and no payload; then they go to NCCL together, as one job.
struct device_call final : device_request {
  /// The one that a call on device memory is part of.
  static device_call& of(const pending_call& part) {
    return static_cast<device_call&>(*part.device);
  }

  std::span<const stream_handle> buffer_streams() const override { return streams; }
  void settle_for_launch() override { goal = op_stage::launched; }
  void conclude(std::span<const stream_handle> followers) override;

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
  /// Handing it to NCCL has thrown, so it only waits for the verdict on that.
  bool is_spoiled = false;
  /// Why one of the parts will never be agreed.
  std::shared_ptr<const verdict> aborted_by;
};

/// As `device_calls::check_memory` and `device_calls::prepare`.
void check_placement(call& made, int rank, device_state& device);
std::unique_ptr<device_call> prepare_device_call(device_state& device, call_list calls,
                                                 op_stage goal);

} // namespace actors::detail
