#pragma once

#include "gpu/link_table.hpp"
#include "gpu/staging.hpp"

namespace actors::detail {

/// Turns agreed ops into NCCL calls, or stages them. Whatever is not reduced travels as bytes.
class launcher {
public:
  /// The references must outlive it.
  launcher(const queue_setup& setup, op_queue& ops, link_mail& mail, link_table& links)
      : setup_(setup), ops_(ops), links_(links), staging_(setup, ops, mail) {}

  /// Whether the caller of `op` may launch it: that takes no message, no first connection and only
  /// a few CUDA calls, so nothing is likely to hold it. Any thread may ask.
  bool is_direct(const device_op& op) const;

  /// For the holder of the turn: puts `op` on its stream, after the work that it follows and after
  /// all earlier ops. If that throws, `op.done` still marks what has been queued, where it can.
  void launch(device_op& op);

private:
  void follow(const device_op& op) const;
  void issue(device_op& op);
  void run_graph_step(device_op& op, device_link& link);
  void run_collective(device_op& op, device_link& link);
  void add_native(const device_op& op, operation what, const std::byte* in, std::byte* out,
                  std::size_t count, int root);
  void scan(const device_op& op, const nccl_reduction& lowered, device_link& link);
  void allocate_parcels(device_op& op);
  void transfer(device_op& op);
  void begin_staging() const;

  const queue_setup& setup_;
  op_queue& ops_;
  link_table& links_;
  staging staging_;
  std::shared_ptr<gpu> gpu_;
  stream_handle own_stream_ = nullptr;
  stream_handle first_stream_ = nullptr;
  /// The stream of the latest op, if it is one of those two. Any other may have been destroyed
  /// since, and its handle be that of a new one.
  stream_handle tail_stream_ = nullptr;

  // Of the op that is being launched.
  device_op* launched_ = nullptr;
  stream_handle stream_ = nullptr;
  std::vector<nccl_call> calls_;
};

} // namespace actors::detail
