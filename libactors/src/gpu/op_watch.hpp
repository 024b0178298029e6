#pragma once

#include "gpu/op_queue.hpp"

namespace actors::detail {

/// Holds a rank's oldest op to the time limits.
class op_watch {
public:
  /// The references must outlive it.
  op_watch(const queue_setup& setup, op_queue& ops) : setup_(setup), ops_(ops) {}

  /// Throws `device_error` if it is overdue.
  void check(const op_queue::oldest_op& oldest);

private:
  const queue_setup& setup_;
  op_queue& ops_;
  std::optional<std::uint64_t> step_;
  poll_pace::clock::time_point since_;
};

} // namespace actors::detail
