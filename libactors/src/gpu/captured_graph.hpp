#pragma once

#include "gpu/device_op.hpp"

#include <functional>
#include <mutex>

namespace actors::detail {

/// A rank's work as it was captured. CUDA cannot hold a call that may go through the host. So the
/// body cuts the capture where it makes one, and a launch takes CUDA's graphs and those calls in
/// turn.
class captured_graph {
public:
  /// `members` are the world ranks that launch it together.
  captured_graph(std::shared_ptr<device_state> device,
                 std::shared_ptr<const std::vector<int>> members);

  const std::vector<int>& members() const { return *members_; }

  /// The stream that it is captured on.
  stream_handle stream() const { return stream_; }

  // For the body. While it is open, it keeps all device memory that the rank's context hands out.

  void open();
  void close();

  /// Ends a capture that has gone wrong.
  void cancel() noexcept;

  /// Makes room for a call between CUDA's graphs, after the work on `streams`, and returns the
  /// number of that step. No other stream may be in the capture.
  std::size_t cut(std::span<const stream_handle> streams);

  /// The number of the step that is being captured. Marks from earlier ones are of no use.
  std::size_t current_step() const;

  /// Makes later work on `stream` follow that on the capture's own.
  void draw_in(stream_handle stream) const;

  /// The requests that CUDA's graph is to hold, and that have not been waited for.
  int open_requests = 0;

  // For any thread.

  bool is_open() const;
  bool has_own_steps() const;

  /// Whether any call may have to go through the host, since the members have no NCCL link.
  bool keeps_calls_apart() const;

  /// Frees CUDA's graphs for good, as NCCL needs before it can end.
  void discard();

  // For the holder of the turn.

  void keep_calls_apart();

  /// Makes `stream` follow the calls that have been captured, or be what the next one follows.
  void follow_calls(stream_handle stream) const;
  void lead_calls(stream_handle stream);

  /// A group of sends and receives may come in several ops.
  void add_to_step(std::size_t number, std::shared_ptr<const device_op> op);

  /// Gives the calls between CUDA's graphs to `run`. Throws `device_error` if it was discarded.
  void launch(stream_handle stream, const std::function<void(const device_op&)>& run) const;

private:
  /// One of CUDA's graphs, and the call that comes after it.
  struct step {
    executable_graph part;
    std::vector<std::shared_ptr<const device_op>> call = {};
  };

  void end_part();

  std::shared_ptr<device_state> device_;
  std::shared_ptr<gpu> gpu_;
  std::shared_ptr<const std::vector<int>> members_;
  stream_handle stream_;
  std::vector<std::shared_ptr<void>> blocks_;

  mutable std::mutex mutex_;
  bool is_open_ = false;
  bool is_discarded_ = false;
  bool keeps_calls_apart_ = false;
  std::size_t cuts_ = 0;
  stream_mark last_call_;
  std::vector<step> steps_;
};

} // namespace actors::detail
