// The simulated CUDA runtime.

#include "simulator/model.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

#include <sys/mman.h>

namespace simulator {

namespace {

constexpr std::byte junk{0xa5};

CUcontext context_of(int gpu) {
  static std::array<char, 64> contexts;
  return reinterpret_cast<CUcontext>(&contexts.at(gpu));
}

event* find_event(const call& now, cudaEvent_t handle) {
  auto* found = reinterpret_cast<event*>(handle);
  if (found->is_destroyed)
    now->violations.emplace_back("an event was used after it was destroyed");
  return found;
}

cudaError_t get_device_count(int* count) {
  call now{"cudaGetDeviceCount"};
  if (now->chosen.driver == cudaSuccess)
    *count = now->chosen.gpus;
  return now->chosen.driver;
}

cudaError_t get_properties(cudaDeviceProp* properties, int gpu) {
  call now{"cudaGetDeviceProperties"};
  *properties = {};
  std::snprintf(properties->name, sizeof(properties->name), "Simulated %s",
                gpu % 2 == 0 ? "Even 4090" : "Odd H100");
  properties->totalGlobalMem = now->chosen.gpu_bytes;
  properties->major = 9;
  properties->uuid.bytes[0] = static_cast<char>(gpu);
  return cudaSuccess;
}

cudaError_t set_device(int gpu) {
  call now{"cudaSetDevice"};
  if (gpu < 0 || gpu >= now->chosen.gpus)
    return cudaErrorInvalidDevice;
  if (now.injected != 0)
    return static_cast<cudaError_t>(now.injected);
  this_thread().gpu = gpu;
  this_thread().has_context = now->gpus[gpu].has_context = true;
  return cudaSuccess;
}

cudaError_t get_memory(std::size_t* available, std::size_t* total) {
  call now{"cudaMemGetInfo"};
  *total = now->chosen.gpu_bytes;
  *available = *total - now->gpus[current_gpu()].used;
  return obstacle(now);
}

cudaError_t obstacle_to_allocation(const call& now) {
  if (now->chosen.maps_peers && awaits_a_launch(now.machine, current_gpu()))
    now->violations.emplace_back("memory was allocated or freed while a peer had yet to launch");
  return obstacle_to_unsafe_call(now);
}

cudaError_t allocate(const call& now, void** pointer, std::size_t size, bool is_pinned) {
  if (cudaError_t code = obstacle_to_allocation(now))
    return code;
  gpu_state& gpu = now->gpus[current_gpu()];
  if (!is_pinned && size > now->chosen.gpu_bytes - gpu.used)
    return cudaErrorMemoryAllocation;
  gpu.used += is_pinned ? 0 : size;
  block made{nullptr, std::vector(size, junk), current_gpu(), is_pinned};
  *pointer = is_pinned ? made.bytes.data()
                       : mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  made.address = static_cast<std::byte*>(*pointer);
  now->blocks.emplace(made.address, std::move(made));
  return cudaSuccess;
}

cudaError_t release(call& now, void* pointer, bool is_pinned) {
  if (cudaError_t code = obstacle_to_allocation(now))
    return code;
  block* found = now->find_block(pointer);
  if (found == nullptr || found->address != pointer || found->is_freed ||
      found->is_pinned != is_pinned) {
    now->violations.emplace_back("memory was freed twice, or by the wrong function");
    return cudaErrorInvalidValue;
  }
  now->drain(now.lock, -1);
  found->is_freed = true;
  now->gpus[found->gpu].used -= is_pinned ? 0 : found->bytes.size();
  return cudaSuccess;
}

cudaError_t get_attributes(cudaPointerAttributes* attributes, const void* pointer) {
  call now{"cudaPointerGetAttributes"};
  *attributes = {};
  if (block* found = now->find_block(pointer); found != nullptr && !found->is_freed) {
    attributes->type = found->is_pinned ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
    attributes->device = found->gpu;
  }
  return cudaSuccess;
}

cudaError_t copy(void* to, const void* from, std::size_t size, cudaMemcpyKind /*kind*/,
                 cudaStream_t handle) {
  call now{"cudaMemcpyAsync"};
  if (cudaError_t code = obstacle(now))
    return code;
  stream* on = now->find_stream(handle);
  if (on == nullptr)
    return cudaErrorInvalidResourceHandle;
  auto source = now->find_region(from, size, use::read, on->gpu);
  auto target = now->find_region(to, size, use::write, on->gpu);
  if (!source || !target)
    return cudaErrorInvalidValue;
  if (source->in == target->in && source->offset < target->offset + size &&
      target->offset < source->offset + size)
    now->violations.emplace_back("a copy overlaps itself");
  now->enqueue(*on, {[=] { std::copy_n(source->data(), size, target->data()); }},
               {*source, *target});
  return cudaSuccess;
}

cudaError_t copy_between_gpus(void* to, int to_gpu, const void* from, int from_gpu,
                              std::size_t size, cudaStream_t handle) {
  call now{"cudaMemcpyPeerAsync"};
  if (cudaError_t code = obstacle(now))
    return code;
  stream* on = now->find_stream(handle);
  if (on == nullptr)
    return cudaErrorInvalidResourceHandle;
  auto source = now->find_region(from, size, use::read, from_gpu);
  auto target = now->find_region(to, size, use::write, to_gpu);
  if (!source || !target)
    return cudaErrorInvalidValue;
  now->enqueue(*on, {[=] { std::copy_n(source->data(), size, target->data()); }},
               {*source, *target});
  return cudaSuccess;
}

cudaError_t copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                      std::size_t size, std::size_t rows, cudaMemcpyKind kind,
                      cudaStream_t handle) {
  if (cudaError_t code = obstacle(call{"cudaMemcpy2DAsync"}))
    return code;
  if (size > std::min(to_pitch, from_pitch) || std::max(to_pitch, from_pitch) > INT_MAX)
    return cudaErrorInvalidPitchValue;
  for (std::size_t row = 0; row < rows; ++row)
    if (cudaError_t code =
            copy(static_cast<std::byte*>(to) + row * to_pitch,
                 static_cast<const std::byte*>(from) + row * from_pitch, size, kind, handle))
      return code;
  return cudaSuccess;
}

cudaError_t set(void* to, int value, std::size_t size, cudaStream_t handle) {
  call now{"cudaMemsetAsync"};
  if (cudaError_t code = obstacle(now))
    return code;
  stream* on = now->find_stream(handle);
  auto target = on == nullptr ? std::nullopt : now->find_region(to, size, use::write, on->gpu);
  if (!target)
    return cudaErrorInvalidValue;
  now->enqueue(*on, {[=] { std::memset(target->data(), value, size); }}, {*target});
  return cudaSuccess;
}

cudaError_t create_stream(cudaStream_t* handle, unsigned flags, int /*priority*/) {
  call now{"cudaStreamCreateWithPriority"};
  if (cudaError_t code = obstacle(now))
    return code;
  if (flags != cudaStreamNonBlocking)
    now->violations.emplace_back("a stream was made that waits for the default stream");
  *handle = reinterpret_cast<cudaStream_t>(&now->make_stream(current_gpu()));
  return cudaSuccess;
}

cudaError_t destroy_stream(cudaStream_t handle) {
  call now{"cudaStreamDestroy"};
  obstacle(now);
  if (stream* found = now->find_stream(handle))
    found->is_destroyed = true;
  return cudaSuccess;
}

cudaError_t is_capturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  call now{"cudaStreamIsCapturing"};
  stream* found = now->find_stream(handle);
  if (found == nullptr)
    return cudaErrorInvalidResourceHandle;
  *status = found->capture != nullptr ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return obstacle(now);
}

cudaError_t create_event(cudaEvent_t* handle, unsigned /*flags*/) {
  call now{"cudaEventCreateWithFlags"};
  if (cudaError_t code = obstacle(now))
    return code;
  *handle = reinterpret_cast<cudaEvent_t>(&now->events.emplace_back(event{current_gpu()}));
  return cudaSuccess;
}

cudaError_t record(cudaEvent_t handle, cudaStream_t stream_handle) {
  call now{"cudaEventRecord"};
  if (cudaError_t code = obstacle(now))
    return code;
  event& mark = *find_event(now, handle);
  stream* on = now->find_stream(stream_handle);
  if (on == nullptr || on->gpu != mark.gpu)
    return cudaErrorInvalidResourceHandle;
  if (on->capture == nullptr)
    now->enqueue(*on, {}, {});
  mark.recorded_on = on;
  mark.capture = on->capture;
  mark.clock = on->capture != nullptr ? on->capture->clocks[on] : on->clock;
  return cudaSuccess;
}

cudaError_t wait_for_event(cudaStream_t stream_handle, cudaEvent_t handle, unsigned /*flags*/) {
  call now{"cudaStreamWaitEvent"};
  if (cudaError_t code = obstacle(now))
    return code;
  event& mark = *find_event(now, handle);
  stream* on = now->find_stream(stream_handle);
  if (on == nullptr)
    return cudaErrorInvalidResourceHandle;
  if (mark.capture != nullptr || on->capture != nullptr) {
    if (mark.capture == nullptr || !mark.capture->is_open ||
        (on->capture != nullptr && on->capture != mark.capture)) {
      now->violations.emplace_back("a stream waited for an event across the edge of a capture");
      return cudaErrorStreamCaptureIsolation;
    }
    on->capture = mark.capture;
    join(mark.capture->clocks[on], mark.clock);
  } else if (mark.recorded_on != nullptr) {
    join(on->clock, mark.clock);
    now->enqueue(*on, {.awaited = mark.recorded_on, .awaited_tick = mark.clock[mark.recorded_on]},
                 {});
  }
  return cudaSuccess;
}

cudaError_t query(cudaEvent_t handle) {
  call now{"cudaEventQuery"};
  event& mark = *find_event(now, handle);
  if (cudaError_t code = obstacle_to_unsafe_call(now))
    return code;
  if (now->gpus[mark.gpu].has_faulted)
    return cudaErrorIllegalAddress;
  if (mark.capture != nullptr) {
    now->violations.emplace_back("an event of a capture was queried");
    return cudaErrorCapturedEvent;
  }
  auto has_passed = [&] {
    return mark.recorded_on == nullptr ||
           mark.recorded_on->completed >= mark.clock[mark.recorded_on];
  };
  for (unsigned steps = now->draw(32); steps > 0 && !has_passed(); --steps) {
    stream* wanted = mark.recorded_on;
    if (now->chosen.order == schedule::shuffled && now->draw(2) == 0)
      wanted =
          &*std::next(now->streams.begin(), now->draw(static_cast<unsigned>(now->streams.size())));
    std::set<stream*> tried;
    now->step(*wanted, tried);
  }
  if (!has_passed())
    return cudaErrorNotReady;
  join(now->seen, mark.clock);
  return cudaSuccess;
}

void install_queries(actors::detail::entry_points& table) {
  table.cudaGetDeviceCount = get_device_count;
  table.cudaGetDeviceProperties = get_properties;
  table.cudaMemGetInfo = get_memory;
  table.cudaPointerGetAttributes = get_attributes;
  table.cudaDeviceGetPCIBusId = [](char* text, int size, int gpu) {
    std::snprintf(text, size, "0000:%02X:00.0", 0x3a + gpu);
    return cudaSuccess;
  };
  table.cudaDeviceGetStreamPriorityRange = [](int* least, int* greatest) {
    *least = 0;
    *greatest = -5;
    return cudaSuccess;
  };
  table.cudaDriverGetVersion = [](int* version) {
    call now{"cudaDriverGetVersion"};
    *version = now->chosen.driver == cudaErrorInsufficientDriver ? 0 : CUDART_VERSION;
    return cudaSuccess;
  };
  table.cudaGetDevice = [](int* gpu) {
    *gpu = current_gpu();
    return cudaSuccess;
  };
  table.cudaGetLastError = [] { return cudaSuccess; };
}

void install_contexts(actors::detail::entry_points& table) {
  table.cuDeviceGet = [](CUdevice* device, int gpu) {
    *device = gpu;
    return CUDA_SUCCESS;
  };
  table.cuDevicePrimaryCtxRetain = [](CUcontext* context, CUdevice gpu) {
    call{"cuDevicePrimaryCtxRetain"} -> gpus.at(gpu).has_context = true;
    *context = context_of(gpu);
    return CUDA_SUCCESS;
  };
  table.cuCtxGetCurrent = [](CUcontext* context) {
    *context = this_thread().has_context ? context_of(current_gpu()) : nullptr;
    return CUDA_SUCCESS;
  };
  table.cuCtxPushCurrent_v2 = [](CUcontext context) {
    thread_state& own = this_thread();
    own.pushed.emplace_back(own.gpu, std::exchange(own.has_context, true));
    own.gpu =
        static_cast<int>(reinterpret_cast<char*>(context) - reinterpret_cast<char*>(context_of(0)));
    return CUDA_SUCCESS;
  };
  table.cuCtxPopCurrent_v2 = [](CUcontext*) {
    thread_state& own = this_thread();
    std::tie(own.gpu, own.has_context) = own.pushed.back();
    own.pushed.pop_back();
    return CUDA_SUCCESS;
  };
}

} // namespace

cudaError_t obstacle(const call& now) {
  gpu_state& gpu = now->gpus.at(current_gpu());
  this_thread().has_context = gpu.has_context = true;
  return gpu.has_faulted ? cudaErrorIllegalAddress : static_cast<cudaError_t>(now.injected);
}

// The functions that name errors and give the runtime's version need no driver, and stay real.
void install_cuda(actors::detail::entry_points& table) {
  install_queries(table);
  install_contexts(table);
  table.cudaSetDevice = set_device;
  table.cudaMalloc = [](void** pointer, std::size_t size) {
    return allocate(call{"cudaMalloc"}, pointer, size, false);
  };
  table.cudaHostAlloc = [](void** pointer, std::size_t size, unsigned) {
    return allocate(call{"cudaHostAlloc"}, pointer, size, true);
  };
  table.cudaFree = [](void* pointer) {
    call now{"cudaFree"};
    return release(now, pointer, false);
  };
  table.cudaFreeHost = [](void* pointer) {
    call now{"cudaFreeHost"};
    return release(now, pointer, true);
  };
  table.cudaMemcpy2DAsync = copy_rows;
  table.cudaMemcpyAsync = copy;
  table.cudaMemcpyPeerAsync = copy_between_gpus;
  table.cudaMemsetAsync = set;
  table.cudaStreamCreateWithPriority = create_stream;
  table.cudaStreamDestroy = destroy_stream;
  table.cudaStreamIsCapturing = is_capturing;
  table.cudaStreamWaitEvent = wait_for_event;
  table.cudaEventCreateWithFlags = create_event;
  table.cudaEventRecord = record;
  table.cudaEventQuery = query;
  table.cudaEventDestroy = [](cudaEvent_t handle) {
    call now{"cudaEventDestroy"};
    obstacle(now);
    find_event(now, handle)->is_destroyed = true;
    return cudaSuccess;
  };
  table.push_range = [](const char* name) { call{"nvtxRangePushA"} -> ranges.emplace_back(name); };
  table.pop_range = [] { call now{"nvtxRangePop"}; };
}

} // namespace simulator
