// The two ends of a capture and each launch are calls on device memory that have no buffers. So
// they are agreed like any other, and keep their place among the rank's device calls.

#include "actors/device_graph.hpp"

#include "actors/checked_fields.hpp"
#include "collectives/member.hpp"
#include "gpu/device_call_order.hpp"

namespace actors {

namespace {

using detail::captured_graph;
using detail::member;
using detail::operation;

void perform_step(member& self, operation what, std::shared_ptr<captured_graph> graph,
                  stream_handle stream, const call_info& info) {
  detail::perform(&self,
                  detail::call_args{.what = what,
                                    .in_on_device = true,
                                    .out_on_device = true,
                                    .parcels = {&graph},
                                    .in_stream = stream},
                  info);
}

} // namespace

struct detail::graph_access {
  static device_graph make(const communicator& ranks, std::shared_ptr<captured_graph> graph,
                           std::string_view label) {
    device_graph made;
    made.ranks_ = ranks;
    made.graph_ = std::move(graph);
    made.label_ = label;
    return made;
  }
};

device_graph capture(const communicator& ranks, const std::function<void()>& work,
                     const call_info& info) {
  member& self = member::of(ranks);
  const auto& communicator_info = self.queue().info();
  auto graph = std::make_shared<captured_graph>(
      self.owner()->device(),
      std::shared_ptr<const std::vector<int>>{communicator_info, &communicator_info->ranks});
  perform_step(self, operation::capture, graph, graph->stream(), info);
  checked_fields numbered{info};
  numbered.add("graph", ++self.graphs);
  auto& calls = static_cast<detail::device_call_order&>(self.owner()->gpu_calls());
  graph->open();
  calls.capture_into(graph);
  try {
    work();
    perform_step(self, operation::end_capture, graph, graph->stream(), info);
  } catch (...) {
    calls.capture_into(nullptr);
    graph->cancel();
    throw;
  }
  calls.capture_into(nullptr);
  graph->close();
  return detail::graph_access::make(ranks, std::move(graph), call_info{numbered}.label());
}

void device_graph::launch(std::source_location site) const {
  launch_on(graph_ ? graph_->stream() : nullptr, site);
}

void device_graph::launch_on(stream_handle stream, std::source_location site) const {
  if (!graph_)
    throw usage_error{"there is no graph to launch; actors::capture makes one"};
  perform_step(member::of(ranks_), operation::replay, graph_, stream, {label_, site});
}

} // namespace actors
