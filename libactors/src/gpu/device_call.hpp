#pragma once

#include "collectives/device_calls.hpp"
#include "gpu/captured_graph.hpp"
#include "gpu/device_queue.hpp"

#include <vector>

namespace actors::detail {

class device_call_order;

/// The calls of one request that are on device memory. The ranks agree on a host announcement for
/// each, which has its fingerprint and no payload; then they go to the GPU together, as one op.
struct device_call final : device_request {
  /// `owner` must outlive it, and is given it back at its end.
  explicit device_call(device_call_order& owner) : order(owner) {}

  /// The one that a call on device memory is part of.
  static device_call& of(const pending_call& part) {
    return static_cast<device_call&>(*part.device);
  }

  /// Fills it in, and `op`, from those of `calls` that are on device memory. `capture` is the graph
  /// that they go into, if any. Throws `usage_error`.
  void describe(call_list calls, device_state& device, std::shared_ptr<captured_graph> capture);

  std::span<const stream_handle> buffer_streams() const override { return streams; }
  void settle_for_launch() override;
  void conclude(std::span<const stream_handle> followers) override;

  device_call_order& order;
  std::shared_ptr<device_op> op;
  std::vector<pending_call*> parts;
  std::vector<call> host_announcements;
  /// One for each part that is a send or receive. It joins the op when it is matched.
  std::vector<device_transfer> transfers;
  /// The streams of its buffers.
  std::vector<stream_handle> streams;
  /// In an exchange, the counts that the host announcement carries to the receivers.
  std::vector<std::size_t> parcel_counts;
  /// And the stream of the buffers that it receives.
  stream_handle parcel_stream = nullptr;
  /// The graph that it goes into, if any; in which step; and whether it is an open request there.
  std::shared_ptr<captured_graph> graph;
  std::size_t captured_in = 0;
  bool is_open_in_graph = false;
  /// Whether the request has no call on host memory, which its caller would also wait for.
  bool is_whole_request = true;

  // These belong to the holder of the engine's lock, until the calls are over.
  std::size_t unagreed = 0;
  /// How far the op must have come for the calls to be over.
  op_stage goal = op_stage::finished;
  /// Whether its caller is waiting for nothing but its launch.
  bool is_attended = false;
  /// The queue that has the op, and whether that has left the launch to the caller.
  device_queue* queue = nullptr;
  bool is_claimed = false;
  /// The latest op with parts that went ahead of the rest.
  std::shared_ptr<device_op> early;
  /// Handing it to the queue has thrown, so it only waits for the verdict on that.
  bool is_spoiled = false;
  /// Why one of the parts will never be agreed.
  std::shared_ptr<const verdict> aborted_by;

private:
  void join_graph(std::shared_ptr<captured_graph> capture, device_state& device);
  void order_in_graph(std::span<const stream_handle> followers);
  void launch_if_claimed() noexcept;
  void release() noexcept override;
};

/// As `device_calls::check_memory`.
void check_placement(call& made, int rank, device_state& device);

} // namespace actors::detail
