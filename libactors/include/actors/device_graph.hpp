#pragma once

#include "actors/communicator.hpp"
#include "actors/device_span.hpp"

#include <functional>
#include <memory>
#include <source_location>
#include <string>

namespace actors {

namespace detail {
class captured_graph;
struct graph_access;
} // namespace detail

/// One rank's GPU work, calls included, as a CUDA graph. `capture` makes one. Copies share it.
///
/// All members of its communicator launch it together, and that is checked like any collective. It
/// may be dropped while it runs. A verdict ends it: capture it again after a `shrink`.
class ACTORS_EXPORT device_graph {
public:
  /// No graph.
  device_graph() = default;

  /// Whether there is a graph.
  explicit operator bool() const { return graph_ != nullptr; }

  /// Queues the work on the context's stream, as a blocking call on device memory does.
  /// @site_param
  /// @must_agree the graph.
  /// @throws usage_error if there is no graph, or the stream is being captured.
  /// @call_errors
  void launch(std::source_location site = std::source_location::current()) const;

  /// The same, on another stream.
  /// @param stream The work follows what is on it, and later work on it sees the result.
  /// @site_param
  /// @must_agree the graph.
  /// @throws usage_error if there is no graph, or the stream is being captured.
  /// @call_errors
  void launch_on(stream_handle stream,
                 std::source_location site = std::source_location::current()) const;

private:
  friend struct detail::graph_access;

  communicator ranks_;
  std::shared_ptr<detail::captured_graph> graph_;
  /// The capture's label, with its number among those of the communicator.
  std::string label_;
};

/// Captures GPU work into a graph, and does not run it. All members of `ranks` call this together.
///
/// The ranks agree on each call on device memory as it is captured. Calls on host memory are made
/// at once, and are not in the graph. Buffers that `work` allocates last as long as the graph; any
/// others that it uses must last until the end of the last launch.
/// @param ranks Those that will launch it. A captured call's communicator may have no others.
/// @param work Queues kernels, copies and calls on `device_context::stream()`. It may use further
///   streams, if `device_context::order` makes them follow that one, and that one follow them.
/// @label_param
/// @must_agree label.
/// @throws usage_error if the rank is capturing already, or `work` waits for the GPU or makes an
///   `exchange`.
/// @throws device_error if the rank has no GPU, or CUDA refuses what `work` has done.
/// @call_errors
[[nodiscard]] ACTORS_EXPORT device_graph capture(const communicator& ranks,
                                                 const std::function<void()>& work,
                                                 const call_info& info = {});

} // namespace actors
