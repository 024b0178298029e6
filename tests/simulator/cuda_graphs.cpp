// The simulated CUDA runtime's captures and graphs.

#include "simulator/model.hpp"

#include <algorithm>

namespace simulator {

namespace {

cudaError_t begin_capture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  call now{"cudaStreamBeginCapture"};
  if (cudaError_t code = obstacle(now))
    return code;
  stream* on = now->find_stream(handle);
  if (on == nullptr || on->capture != nullptr)
    return cudaErrorIllegalState;
  on->capture = &now->graphs.emplace_back(graph{on, mode == cudaStreamCaptureModeGlobal});
  on->capture->clocks[on];
  return cudaSuccess;
}

cudaError_t end_capture(cudaStream_t handle, cudaGraph_t* made) {
  call now{"cudaStreamEndCapture"};
  stream* on = now->find_stream(handle);
  if (on == nullptr || on->capture == nullptr || on->capture->origin != on)
    return cudaErrorIllegalState;
  graph& ended = *on->capture;
  cudaError_t code = ended.is_invalid ? cudaErrorStreamCaptureInvalidated : obstacle(now);
  for (auto& [member, clock] : ended.clocks) {
    member->capture = nullptr;
    if (ended.clocks[on][member] < clock[member])
      code = cudaErrorStreamCaptureUnjoined;
  }
  ended.is_open = false;
  ended.handles = code == cudaSuccess ? 1 : 0;
  *made = code == cudaSuccess ? reinterpret_cast<cudaGraph_t>(&ended) : nullptr;
  return code;
}

cudaError_t launch(cudaGraphExec_t handle, cudaStream_t stream_handle) {
  call now{"cudaGraphLaunch"};
  if (cudaError_t code = obstacle(now))
    return code;
  const graph& launched = *reinterpret_cast<graph*>(handle);
  stream* on = now->find_stream(stream_handle);
  if (on == nullptr)
    return cudaErrorInvalidResourceHandle;
  if (launched.handles == 0)
    now->violations.emplace_back("a graph was launched after it was destroyed");
  for (graph::node node : launched.nodes) {
    if (std::ranges::any_of(node.touched, [](auto& one) { return one.in && one.in->is_freed; }))
      now->violations.emplace_back("a graph uses memory that was freed");
    for (std::shared_ptr<operation>& one : node.next.operations) {
      one = std::make_shared<operation>(*one);
      one->on = on;
    }
    now->enqueue(*on, std::move(node.next), node.touched);
  }
  return cudaSuccess;
}

template <class Handle>
cudaError_t destroy(Handle handle) {
  call now{"cudaGraphDestroy"};
  if (--reinterpret_cast<graph*>(handle)->handles < 0)
    now->violations.emplace_back("a graph was destroyed twice");
  return obstacle(now);
}

} // namespace

cudaError_t obstacle_to_unsafe_call(const call& now) {
  for (graph& each : now->graphs) {
    if (each.is_open && each.is_global && this_thread().mode == cudaStreamCaptureModeGlobal) {
      each.is_invalid = true;
      return cudaErrorStreamCaptureUnsupported;
    }
  }
  return obstacle(now);
}

void install_graphs(actors::detail::entry_points& table) {
  table.cudaStreamBeginCapture = begin_capture;
  table.cudaStreamEndCapture = end_capture;
  table.cudaGraphLaunch = launch;
  table.cudaGraphDestroy = destroy<cudaGraph_t>;
  table.cudaGraphExecDestroy = destroy<cudaGraphExec_t>;
  table.cudaGraphInstantiateWithFlags = [](cudaGraphExec_t* made, cudaGraph_t captured,
                                           unsigned long long) {
    call now{"cudaGraphInstantiate"};
    ++reinterpret_cast<graph*>(captured)->handles;
    *made = reinterpret_cast<cudaGraphExec_t>(captured);
    return cudaSuccess;
  };
  table.cudaThreadExchangeStreamCaptureMode = [](cudaStreamCaptureMode* mode) {
    std::swap(*mode, this_thread().mode);
    return cudaSuccess;
  };
}

} // namespace simulator
