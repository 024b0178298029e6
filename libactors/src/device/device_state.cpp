#include "device/device_state.hpp"

#include "actors/device.hpp"
#include "device/buffer_access.hpp"
#include "device/poll_pace.hpp"
#include "reduce/copy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

namespace actors::detail {

namespace {

/// The staging block has two halves of this size, so that one is filled while the other travels.
constexpr std::size_t staging_half = std::size_t{1} << 20U;

/// A sleep returns 50 us late, so a wait for the GPU polls without one for this long, as CUDA's do.
constexpr std::chrono::seconds eager_time{1};

std::byte* half_of(const std::shared_ptr<void>& staging, std::size_t offset) {
  return static_cast<std::byte*>(staging.get()) + offset % (2 * staging_half);
}

} // namespace

// With no kernel of its own, this sets the first element byte by byte and then doubles it.
void gpu::fill(std::byte* to, std::span<const std::byte> element, std::size_t count,
               stream_handle stream) {
  std::size_t bytes = element.size() * count;
  if (bytes == 0)
    return;
  if (std::ranges::all_of(element, [&](std::byte each) { return each == element[0]; })) {
    set(to, element[0], bytes, stream);
    return;
  }
  for (std::size_t at = 0; at < element.size(); ++at)
    set(to + at, element[at], 1, stream);
  for (std::size_t done = element.size(); done < bytes; done *= 2)
    copy(to + done, to, std::min(done, bytes - done), stream);
}

const std::shared_ptr<ledger>& device_state::host_account() {
  std::scoped_lock lock{setup_mutex_};
  if (!host_account_) {
    host_account_ = std::make_shared<ledger>("host", host_->host_share());
    host_pool_ = std::make_shared<memory_pool>(memory_kind::host, host_account_, nullptr, host_);
  }
  return host_account_;
}

const std::shared_ptr<gpu>& device_state::take_gpu() {
  if (has_gpu())
    return gpu_;
  const gpu_info* info = chosen();
  if (info == nullptr)
    throw device_error{"this rank has no GPU: its device is the CPU, " + host_->reason()};
  const std::shared_ptr<ledger>& pinned_account = host_account();
  std::scoped_lock lock{setup_mutex_};
  if (has_gpu())
    return gpu_;
  std::shared_ptr<gpu> taken = open_gpu(*info);
  device_account_ = std::make_shared<ledger>("device", host_->device_share(*taken));
  device_pool_ = std::make_shared<memory_pool>(memory_kind::device, device_account_, taken, host_);
  pinned_pool_ = std::make_shared<memory_pool>(memory_kind::pinned, pinned_account, taken, host_);
  // Pinning memory can wait for running kernels, so it is done before this rank has any.
  void* staging = taken->allocate(memory_kind::pinned, 2 * staging_half);
  if (staging == nullptr)
    throw pinned_account->exhausted(2 * staging_half);
  staging_ = {staging, [taken, host = host_](void* block) {
                if (!host->is_wedged())
                  taken->release(memory_kind::pinned, block);
              }};
  gpu_ = std::move(taken);
  // Publishes the members above to threads that skip the lock.
  has_gpu_.store(true, std::memory_order_release);
  return gpu_;
}

stream_handle device_state::stream(std::size_t number) {
  gpu& taken = *take_gpu();
  std::scoped_lock lock{mutex_};
  if (!streams_.contains(number))
    streams_.emplace(number, taken.make_stream(gpu::priority::normal));
  return streams_[number];
}

std::vector<stream_handle> device_state::streams() const {
  std::scoped_lock lock{mutex_};
  std::vector<stream_handle> all;
  all.reserve(streams_.size());
  for (auto [number, stream] : streams_)
    all.push_back(stream);
  return all;
}

ledger& device_state::account(memory_kind where) {
  if (where != memory_kind::device)
    return *host_account();
  take_gpu();
  return *device_account_;
}

std::uint64_t device_state::cached(memory_kind where) const {
  if (!has_gpu())
    return 0;
  return (where == memory_kind::device ? device_pool_ : pinned_pool_)->cached();
}

memory_pool& device_state::pool(memory_kind where) {
  if (where == memory_kind::host) {
    host_account();
    return *host_pool_;
  }
  take_gpu();
  return where == memory_kind::device ? *device_pool_ : *pinned_pool_;
}

buffer device_state::allocate(element_kind type, buffer_shape shape, memory_kind where,
                              trimming trim) {
  if (where == memory_kind::pinned && chosen() == nullptr)
    where = memory_kind::host;
  std::size_t bytes = bytes_in(type, shape);
  stream_handle order = where == memory_kind::device ? stream(0) : nullptr;
  std::shared_ptr<void> block = pool(where).allocate(bytes, trim);
  void* start = block.get();
  // A buffer of no bytes has no block, but its stream must last as long as it does.
  if (!block && where == memory_kind::device)
    block = gpu_;
  if (where == memory_kind::device)
    if (std::scoped_lock lock{mutex_}; kept_blocks_ != nullptr)
      kept_blocks_->push_back(block);
  return buffer_access::make(std::move(block), start, type, std::move(shape), where, order);
}

void device_state::require_on_device(const void* pointer) {
  gpu_scope scope{*take_gpu()};
  int own = gpu_->info().index;
  pointer_place place = locate(pointer);
  if (place.kind == pointer_kind::pageable || place.kind == pointer_kind::pinned)
    throw usage_error{"host memory was passed as device memory"};
  if (place.kind == pointer_kind::device && place.gpu != own)
    throw usage_error{
        fmt::format("the memory is on GPU {}, but this rank's GPU is {}", place.gpu, own)};
}

void device_state::require_on_host(const void* pointer) const {
  if (!has_gpu())
    return;
  if (gpu_scope scope{*gpu_}; locate(pointer).kind == pointer_kind::device)
    throw usage_error{"a device pointer was passed as host memory; pass an actors::device_span"};
}

void device_state::upload(std::byte* to, const std::byte* from, std::size_t bytes,
                          stream_handle stream, on_verdict rule) {
  require_no_capture(stream);
  std::scoped_lock lock{staging_mutex_};
  std::array<std::optional<stream_mark>, 2> sent;
  for (std::size_t at = 0; at < bytes; at += staging_half) {
    std::optional<stream_mark>& earlier = sent[at / staging_half % 2];
    if (earlier)
      wait_for(*earlier, rule);
    std::size_t piece = std::min(staging_half, bytes - at);
    copy_bytes(half_of(staging_, at), from + at, piece);
    gpu_->copy(to + at, half_of(staging_, at), piece, stream);
    earlier.emplace(gpu_, stream);
  }
  wait_for({gpu_, stream}, rule);
}

void device_state::download(std::byte* to, const std::byte* from, std::size_t bytes,
                            stream_handle stream, on_verdict rule) {
  require_no_capture(stream);
  std::scoped_lock lock{staging_mutex_};
  auto fetch = [&](std::size_t at) {
    gpu_->copy(half_of(staging_, at), from + at, std::min(staging_half, bytes - at), stream);
  };
  fetch(0);
  for (std::size_t at = 0; at < bytes; at += staging_half) {
    stream_mark arrived{gpu_, stream};
    if (at + staging_half < bytes)
      fetch(at + staging_half);
    wait_for(arrived, rule);
    copy_bytes(to + at, half_of(staging_, at), std::min(staging_half, bytes - at));
  }
}

void device_state::synchronize(stream_handle stream) {
  require_no_capture(stream);
  wait_for({gpu_, stream});
}

void device_state::require_no_capture(stream_handle stream) {
  if (take_gpu()->is_capturing(stream))
    throw usage_error{"the host cannot wait for a stream that is being captured into a graph"};
}

void device_state::wait_for(const stream_mark& mark, on_verdict rule) {
  poll_pace pace{eager_time};
  std::optional<poll_pace> since_verdict;
  while (!mark.has_passed()) {
    std::unique_lock lock{mutex_};
    if (verdict_ && !since_verdict && rule == on_verdict::give_up)
      since_verdict.emplace();
    if (since_verdict && since_verdict->waited() > patience_) {
      host_->mark_wedged();
      std::rethrow_exception(verdict_);
    }
    lock.unlock();
    pace.pause();
  }
  std::scoped_lock lock{mutex_};
  if (rule == on_verdict::give_up &&
      std::exchange(aftermath_, aftermath::intact) == aftermath::spoiled)
    std::rethrow_exception(verdict_);
}

void device_state::interrupt(std::exception_ptr verdict, aftermath work,
                             std::chrono::duration<double> patience) {
  std::scoped_lock lock{mutex_};
  verdict_ = std::move(verdict);
  aftermath_ = std::max(aftermath_, work);
  patience_ = patience;
}

void device_state::resume() {
  std::scoped_lock lock{mutex_};
  verdict_ = nullptr;
  aftermath_ = aftermath::intact;
}

chunk_plan device_state::plan(const workload& work, memory_kind where) {
  ledger& budgeted = account(where);
  memory_usage now = budgeted.usage();
  recorded_plan made{work, where, now.limit - now.used, budgeted.plan(work)};
  std::scoped_lock lock{mutex_};
  std::erase_if(plans_, [&](const recorded_plan& earlier) {
    return earlier.work.name == work.name && earlier.where == where;
  });
  plans_.push_back(made);
  return made.plan;
}

std::vector<recorded_plan> device_state::plans() const {
  std::scoped_lock lock{mutex_};
  return plans_;
}

void device_state::keep_blocks_in(std::vector<std::shared_ptr<void>>* kept) {
  std::scoped_lock lock{mutex_};
  kept_blocks_ = kept;
}

void device_state::note_staging(const std::string& reason) {
  std::scoped_lock lock{mutex_};
  staging_reasons_.insert(reason);
}

std::set<std::string> device_state::staging_reasons() const {
  std::scoped_lock lock{mutex_};
  return staging_reasons_;
}

} // namespace actors::detail
