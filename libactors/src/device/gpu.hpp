#pragma once

#include "actors/device_span.hpp"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

struct CUevent_st;     // NOLINT(readability-identifier-naming)
struct CUgraphExec_st; // NOLINT(readability-identifier-naming)

// All that the library needs of CUDA, free of its headers. cuda/cuda_gpu.cpp implements it, or
// cuda/no_cuda.cpp in a build without the toolkit.

namespace actors::detail {

using event_handle = ::CUevent_st*;
/// A CUDA graph that is ready to launch. It may be dropped while it runs.
using executable_graph = std::shared_ptr<::CUgraphExec_st>;

struct memory_amount {
  std::uint64_t total = 0;
  std::uint64_t available = 0;
};

struct gpu_info {
  int index = 0;
  std::string name;
  /// As `0000:3b:00.0`.
  std::string pci_bus_id;
  std::uint64_t total_bytes = 0;
  /// As `9.0`.
  std::string capability;
  /// In hexadecimal. It is the same in every process, and differs between MIG instances.
  std::string uuid = {};
};

/// The GPUs that this process can see. Finding them takes none of them.
struct gpu_survey {
  std::vector<gpu_info> gpus;
  /// Why there are none.
  std::string absence;
  /// In CUDA's code, where 13000 is 13.0. Zero if there is no such thing.
  int driver_version = 0;
  int runtime_version = 0;
};

gpu_survey survey_gpus();

enum class pointer_kind : std::uint8_t { pageable, pinned, device, managed };

struct pointer_place {
  pointer_kind kind = pointer_kind::pageable;
  /// The CUDA index of the GPU that holds it.
  int gpu = 0;
};

pointer_place locate(const void* pointer);

/// Makes GPU `index` the calling thread's current one, if it is not already.
void make_current(int index);

/// While it lives, the calling thread's CUDA calls cannot break a capture in the global mode, on
/// whichever thread that is.
class beside_captures {
public:
  beside_captures();
  beside_captures(const beside_captures&) = delete;
  beside_captures& operator=(const beside_captures&) = delete;
  ~beside_captures();

  /// The same for good, on a thread of the library's.
  static void stay();

private:
  [[maybe_unused]] int outer_mode_ = 0;
};

/// Shows a name in NVIDIA's profilers while it lives.
class profiler_range {
public:
  explicit profiler_range(const std::string& name);
  profiler_range(const profiler_range&) = delete;
  profiler_range& operator=(const profiler_range&) = delete;
  ~profiler_range();
};

/// One rank's hold on a GPU. Any thread may use it, whatever its current device, and whatever
/// stream is being captured. Nothing but `allocate` and `release` waits for the GPU, unless a
/// stream's queue is full. Failures are thrown as `device_error`.
class gpu : public std::enable_shared_from_this<gpu> {
public:
  virtual ~gpu() = default;

  virtual const gpu_info& info() const = 0;
  virtual memory_amount measure() = 0;

  /// Device or pinned memory, or null if there is not enough.
  virtual void* allocate(memory_kind kind, std::size_t bytes) = 0;

  /// It may wait for all work on this GPU and on its peers.
  virtual void release(memory_kind kind, void* block) noexcept = 0;

  enum class priority : std::uint8_t { normal, high };

  /// A stream that lasts as long as this object, and does not wait for the default stream.
  virtual stream_handle make_stream(priority level) = 0;

  virtual bool is_capturing(stream_handle stream) = 0;
  /// Any thread may add to the capture, and end it.
  virtual void begin_capture(stream_handle stream) = 0;
  /// The capture is over even if this throws.
  virtual executable_graph end_capture(stream_handle stream) = 0;
  virtual void launch(const executable_graph& graph, stream_handle stream) = 0;

  /// Queues a copy within device and pinned memory.
  virtual void copy(void* to, const void* from, std::size_t bytes, stream_handle stream) = 0;
  /// The same for `rows` runs of `bytes`, each a pitch after the last.
  virtual void copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                         std::size_t bytes, std::size_t rows, stream_handle stream) = 0;
  /// Queues a copy from the memory of the GPU with the CUDA index `peer`.
  virtual void copy_from_peer(void* to, const void* from, int peer, std::size_t bytes,
                              stream_handle stream) = 0;
  virtual void set(void* to, std::byte value, std::size_t bytes, stream_handle stream) = 0;

  /// Queues the writing of `count` copies of `element` to device memory.
  void fill(std::byte* to, std::span<const std::byte> element, std::size_t count,
            stream_handle stream);

private:
  friend class gpu_scope;
  friend class stream_mark;

  /// Returns whether the thread had another context, or none, and so has to `leave`.
  virtual bool enter() = 0;
  virtual void leave() noexcept = 0;

  virtual event_handle record(stream_handle stream) = 0;
  virtual void await(stream_handle stream, event_handle event) = 0;
  virtual bool has_passed(event_handle event) = 0;
  virtual void recycle(event_handle event) noexcept = 0;
};

std::shared_ptr<gpu> open_gpu(const gpu_info& info);

/// Makes a GPU current, and then leaves the thread as it was: one that had no GPU has none again.
class gpu_scope {
public:
  explicit gpu_scope(gpu& entered) : gpu_(entered), has_entered_(entered.enter()) {}
  gpu_scope(const gpu_scope&) = delete;
  gpu_scope& operator=(const gpu_scope&) = delete;

  ~gpu_scope() {
    if (has_entered_)
      gpu_.leave();
  }

private:
  gpu& gpu_;
  bool has_entered_;
};

/// The end of the work that was on a stream when this was made.
class stream_mark {
public:
  stream_mark(std::shared_ptr<gpu> owner, stream_handle stream)
      : owner_(std::move(owner)), event_(owner_->record(stream)) {}

  /// No mark yet. It can only be tested and assigned to.
  stream_mark() = default;
  stream_mark(stream_mark&&) noexcept = default;

  stream_mark& operator=(stream_mark other) noexcept {
    std::swap(owner_, other.owner_);
    std::swap(event_, other.event_);
    return *this;
  }

  ~stream_mark() {
    if (owner_)
      owner_->recycle(event_);
  }

  explicit operator bool() const { return owner_ != nullptr; }

  bool has_passed() const { return owner_->has_passed(event_); }

  /// Makes later work on `stream` wait for this mark.
  void hold_back(stream_handle stream) const { owner_->await(stream, event_); }

private:
  std::shared_ptr<gpu> owner_;
  event_handle event_ = nullptr;
};

} // namespace actors::detail
