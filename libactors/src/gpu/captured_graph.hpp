#pragma once

#include "device/device_state.hpp"

#include <functional>
#include <mutex>
#include <variant>

namespace actors::detail {

class staging;

/// A rank's work as it was captured. CUDA cannot hold a call that goes through the host, so each of
/// those cuts the capture, and a launch takes the CUDA graphs and the staged calls in turn.
class captured_graph {
public:
  using staged_call = std::function<void(staging& host, stream_handle stream)>;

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

  // For any thread.

  bool is_open() const;
  bool has_staged_calls() const;

  /// Frees the CUDA graphs for good, as NCCL needs before it can end.
  void discard();

  // For the holder of the turn.

  /// Makes `stream` follow the calls that have been captured, or be what the next one follows.
  void follow_calls(stream_handle stream) const;
  void lead_calls(stream_handle stream);

  /// All streams of the capture must have joined its own.
  void add(staged_call call);

  /// Throws `device_error` if it has been discarded.
  void launch(staging& host, stream_handle stream) const;

private:
  using step = std::variant<executable_graph, staged_call>;

  void end_part();

  std::shared_ptr<device_state> device_;
  std::shared_ptr<gpu> gpu_;
  std::shared_ptr<const std::vector<int>> members_;
  stream_handle stream_;
  std::vector<std::shared_ptr<void>> blocks_;

  mutable std::mutex mutex_;
  bool is_open_ = false;
  bool is_discarded_ = false;
  bool has_staged_calls_ = false;
  stream_mark last_call_;
  std::vector<step> steps_;
};

} // namespace actors::detail
