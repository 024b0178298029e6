#include "actors/device.hpp"
#include "device/cuda/entry_points.hpp"
#include "device/gpu.hpp"
#include "device/text.hpp"

#include <fmt/format.h>

#include <array>
#include <mutex>

namespace actors::detail {

namespace {

// CUDA also keeps each error for `cudaGetLastError`, where the application would take it for its
// own.
void forget_error() {
  cuda().cudaGetLastError();
}

std::string describe(cudaError_t code) {
  forget_error();
  return fmt::format("{} ({})", cuda().cudaGetErrorString(code), cuda().cudaGetErrorName(code));
}

void check(cudaError_t code, const char* call, int index) {
  if (code != cudaSuccess)
    throw device_error{fmt::format("{} failed on GPU {}: {}", call, index, describe(code))};
}

std::string explain_absence(cudaError_t code, const gpu_survey& survey) {
  std::string cause = describe(code);
  if (code == cudaErrorStubLibrary)
    return "the CUDA driver on the library path is only a stub";
  if (code == cudaErrorInsufficientDriver && survey.driver_version == 0)
    return "no CUDA driver is installed";
  if (code == cudaErrorInsufficientDriver)
    return fmt::format("the driver supports CUDA {}, and this build needs {}",
                       cuda_version_text(survey.driver_version),
                       cuda_version_text(survey.runtime_version));
  if (code == cudaErrorNoDevice || code == cudaSuccess)
    return "the CUDA driver sees no GPU (see CUDA_VISIBLE_DEVICES)";
  return "CUDA could not start: " + cause;
}

gpu_info inspect(int index) {
  cudaDeviceProp properties{};
  check(cuda().cudaGetDeviceProperties(&properties, index), "cudaGetDeviceProperties", index);
  std::array<char, 32> bus{};
  check(cuda().cudaDeviceGetPCIBusId(bus.data(), bus.size() - 1, index), "cudaDeviceGetPCIBusId",
        index);
  return {index,
          properties.name,
          lower_case(bus.data()),
          properties.totalGlobalMem,
          fmt::format("{}.{}", properties.major, properties.minor),
          fmt::format("{:02x}", fmt::join(std::as_bytes(std::span{properties.uuid.bytes}), ""))};
}

cudaStreamCaptureMode exchange_capture_mode(cudaStreamCaptureMode mode) {
  cuda().cudaThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

class cuda_gpu final : public gpu {
public:
  // The context is never released, like the runtime's own hold on it.
  explicit cuda_gpu(gpu_info info) : info_(std::move(info)) {
    CUdevice device = 0;
    require(cuda().cuDeviceGet(&device, info_.index), "cuDeviceGet");
    require(cuda().cuDevicePrimaryCtxRetain(&context_, device), "cuDevicePrimaryCtxRetain");
  }

  ~cuda_gpu() override {
    tidy([this] {
      for (event_handle event : spare_events_)
        cuda().cudaEventDestroy(event);
      for (stream_handle stream : streams_)
        cuda().cudaStreamDestroy(stream);
    });
  }

  const gpu_info& info() const override { return info_; }

  memory_amount measure() override {
    gpu_scope scope{*this};
    beside_captures relaxed;
    std::size_t available = 0;
    std::size_t total = 0;
    require(cuda().cudaMemGetInfo(&available, &total), "cudaMemGetInfo");
    return {total, available};
  }

  // Not cudaMallocAsync: its memory is closed to the other GPUs of the process, which NCCL may
  // have read and write it directly.
  void* allocate(memory_kind kind, std::size_t bytes) override {
    gpu_scope scope{*this};
    beside_captures relaxed;
    void* block = nullptr;
    bool on_device = kind == memory_kind::device;
    cudaError_t code = on_device ? cuda().cudaMalloc(&block, bytes)
                                 : cuda().cudaHostAlloc(&block, bytes, cudaHostAllocPortable);
    if (code == cudaErrorMemoryAllocation) {
      forget_error();
      return nullptr;
    }
    require(code, on_device ? "cudaMalloc" : "cudaHostAlloc");
    return block;
  }

  void release(memory_kind kind, void* block) noexcept override {
    tidy([&] {
      require(kind == memory_kind::device ? cuda().cudaFree(block) : cuda().cudaFreeHost(block),
              "cudaFree");
    });
  }

  stream_handle make_stream(priority level) override {
    gpu_scope scope{*this};
    int least = 0;
    int greatest = 0;
    require(cuda().cudaDeviceGetStreamPriorityRange(&least, &greatest),
            "cudaDeviceGetStreamPriorityRange");
    stream_handle stream = nullptr;
    require(cuda().cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                                level == priority::high ? greatest : least),
            "cudaStreamCreateWithPriority");
    std::scoped_lock lock{mutex_};
    return streams_.emplace_back(stream);
  }

  bool is_capturing(stream_handle stream) override {
    gpu_scope scope{*this};
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    require(cuda().cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
    return status != cudaStreamCaptureStatusNone;
  }

  void begin_capture(stream_handle stream) override {
    gpu_scope scope{*this};
    require(cuda().cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed),
            "cudaStreamBeginCapture");
  }

  executable_graph end_capture(stream_handle stream) override {
    gpu_scope scope{*this};
    beside_captures relaxed;
    cudaGraph_t captured = nullptr;
    require(cuda().cudaStreamEndCapture(stream, &captured), "cudaStreamEndCapture");
    cudaGraphExec_t made = nullptr;
    cudaError_t code = cuda().cudaGraphInstantiateWithFlags(&made, captured, 0);
    cuda().cudaGraphDestroy(captured);
    require(code, "cudaGraphInstantiate");
    return {made, [this, alive = shared_from_this()](cudaGraphExec_t graph) {
              tidy([&] { cuda().cudaGraphExecDestroy(graph); });
            }};
  }

  void launch(const executable_graph& graph, stream_handle stream) override {
    gpu_scope scope{*this};
    require(cuda().cudaGraphLaunch(graph.get(), stream), "cudaGraphLaunch");
  }

  void copy(void* to, const void* from, std::size_t bytes, stream_handle stream) override {
    gpu_scope scope{*this};
    require(cuda().cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
  }

  void copy_from_peer(void* to, const void* from, int peer, std::size_t bytes,
                      stream_handle stream) override {
    gpu_scope scope{*this};
    require(cuda().cudaMemcpyPeerAsync(to, info_.index, from, peer, bytes, stream),
            "cudaMemcpyPeerAsync");
  }

  void copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                 std::size_t bytes, std::size_t rows, stream_handle stream) override {
    gpu_scope scope{*this};
    require(cuda().cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows, cudaMemcpyDefault,
                                     stream),
            "cudaMemcpy2DAsync");
  }

  void set(void* to, std::byte value, std::size_t bytes, stream_handle stream) override {
    gpu_scope scope{*this};
    require(cuda().cudaMemsetAsync(to, std::to_integer<int>(value), bytes, stream),
            "cudaMemsetAsync");
  }

private:
  void require(cudaError_t code, const char* call) const { check(code, call, info_.index); }

  // The driver's codes are the runtime's.
  void require(CUresult code, const char* call) const {
    require(static_cast<cudaError_t>(code), call);
  }

  template <class Work>
  void tidy(Work work) noexcept {
    try {
      gpu_scope scope{*this};
      beside_captures relaxed;
      work();
    } catch (const device_error&) { // NOLINT(bugprone-empty-catch)
      // What belongs to a GPU that has faulted goes back when the process ends.
    }
  }

  bool enter() override {
    CUcontext current = nullptr;
    require(cuda().cuCtxGetCurrent(&current), "cuCtxGetCurrent");
    if (current != context_)
      require(cuda().cuCtxPushCurrent_v2(context_), "cuCtxPushCurrent");
    return current != context_;
  }

  void leave() noexcept override {
    CUcontext left = nullptr;
    cuda().cuCtxPopCurrent_v2(&left);
  }

  event_handle take_event() {
    std::scoped_lock lock{mutex_};
    event_handle event = nullptr;
    if (spare_events_.empty()) {
      // So that `recycle` need not allocate.
      if (++events_made_ > spare_events_.capacity())
        spare_events_.reserve(2 * events_made_);
      require(cuda().cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
              "cudaEventCreateWithFlags");
      return event;
    }
    event = spare_events_.back();
    spare_events_.pop_back();
    return event;
  }

  event_handle record(stream_handle stream) override {
    gpu_scope scope{*this};
    event_handle event = take_event();
    cudaError_t code = cuda().cudaEventRecord(event, stream);
    if (code != cudaSuccess)
      recycle(event);
    if (code == cudaErrorInvalidResourceHandle) {
      forget_error();
      throw usage_error{
          fmt::format("the stream does not belong to this rank's GPU, which is {}", info_.index)};
    }
    require(code, "cudaEventRecord");
    return event;
  }

  void await(stream_handle stream, event_handle event) override {
    gpu_scope scope{*this};
    require(cuda().cudaStreamWaitEvent(stream, event, 0), "cudaStreamWaitEvent");
  }

  bool has_passed(event_handle event) override {
    gpu_scope scope{*this};
    beside_captures relaxed;
    cudaError_t code = cuda().cudaEventQuery(event);
    if (code != cudaErrorNotReady)
      require(code, "queued work");
    return code == cudaSuccess;
  }

  // A stream that waits for an event keeps the state that it saw, so reuse is safe at once.
  void recycle(event_handle event) noexcept override {
    std::scoped_lock lock{mutex_};
    spare_events_.push_back(event);
  }

  gpu_info info_;
  CUcontext context_ = nullptr;
  std::mutex mutex_;
  std::vector<stream_handle> streams_;
  std::vector<event_handle> spare_events_;
  std::size_t events_made_ = 0;
};

} // namespace

gpu_survey survey_gpus() {
  gpu_survey survey;
  cuda().cudaDriverGetVersion(&survey.driver_version);
  cuda().cudaRuntimeGetVersion(&survey.runtime_version);
  int count = 0;
  cudaError_t code = cuda().cudaGetDeviceCount(&count);
  if (code != cudaSuccess || count == 0) {
    survey.absence = explain_absence(code, survey);
    return survey;
  }
  try {
    for (int index = 0; index < count; ++index)
      survey.gpus.push_back(inspect(index));
  } catch (const device_error& failure) {
    survey.gpus.clear();
    survey.absence = failure.what();
  }
  return survey;
}

pointer_place locate(const void* pointer) {
  cudaPointerAttributes found{};
  if (cuda().cudaPointerGetAttributes(&found, pointer) != cudaSuccess) {
    forget_error();
    return {};
  }
  switch (found.type) {
  case cudaMemoryTypeHost:
    return {pointer_kind::pinned, found.device};
  case cudaMemoryTypeDevice:
    return {pointer_kind::device, found.device};
  case cudaMemoryTypeManaged:
    return {pointer_kind::managed, found.device};
  default:
    return {};
  }
}

void make_current(int index) {
  int current = 0;
  check(cuda().cudaGetDevice(&current), "cudaGetDevice", index);
  if (current != index)
    check(cuda().cudaSetDevice(index), "cudaSetDevice", index);
}

beside_captures::beside_captures()
    : outer_mode_(exchange_capture_mode(cudaStreamCaptureModeRelaxed)) {}

beside_captures::~beside_captures() {
  exchange_capture_mode(static_cast<cudaStreamCaptureMode>(outer_mode_));
}

void beside_captures::stay() {
  exchange_capture_mode(cudaStreamCaptureModeRelaxed);
}

profiler_range::profiler_range(const std::string& name) {
  cuda().push_range(name.c_str());
}

profiler_range::~profiler_range() {
  cuda().pop_range();
}

std::shared_ptr<gpu> open_gpu(const gpu_info& info) {
  return std::make_shared<cuda_gpu>(info);
}

} // namespace actors::detail
