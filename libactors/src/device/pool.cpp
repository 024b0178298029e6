#include "device/pool.hpp"

#include "device/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <new>

namespace actors::detail {

namespace {

/// What CUDA and DLPack align to.
constexpr std::size_t alignment = 256;

/// No call on a smaller buffer is large enough to lend it.
constexpr std::size_t smallest_in_arena = std::size_t{256} << 10U;

std::uint64_t divide_up(std::uint64_t dividend, std::uint64_t divisor) {
  return dividend / divisor + (dividend % divisor == 0 ? 0 : 1);
}

} // namespace

memory_usage ledger::usage() const {
  std::scoped_lock lock{mutex_};
  return usage_;
}

void ledger::charge(std::uint64_t bytes) {
  std::scoped_lock lock{mutex_};
  if (bytes > usage_.limit - usage_.used)
    throw over_budget("a buffer", bytes, usage_);
  usage_.used += bytes;
}

void ledger::confirm() {
  std::scoped_lock lock{mutex_};
  usage_.peak = std::max(usage_.peak, usage_.used);
}

void ledger::refund(std::uint64_t bytes) {
  std::scoped_lock lock{mutex_};
  usage_.used -= bytes;
}

chunk_plan ledger::plan(const workload& work) const {
  memory_usage now = usage();
  std::uint64_t room = now.limit - now.used;
  std::uint64_t least = 0;
  if (__builtin_add_overflow(work.fixed_bytes, work.items == 0 ? 0 : work.bytes_per_item, &least))
    least = std::numeric_limits<std::uint64_t>::max();
  if (least > room)
    throw over_budget(fmt::format("the smallest chunk of \"{}\"", work.name), least, now);
  if (work.items == 0)
    return {0, 0, work.fixed_bytes};
  std::uint64_t most =
      work.bytes_per_item == 0 ? work.items : (room - work.fixed_bytes) / work.bytes_per_item;
  std::uint64_t chunks = divide_up(work.items, most);
  std::uint64_t items = divide_up(work.items, chunks);
  return {items, chunks, work.fixed_bytes + items * work.bytes_per_item};
}

memory_error ledger::over_budget(const std::string& who, std::uint64_t need,
                                 const memory_usage& usage) const {
  std::string shared = share_.sharers == 1 ? "" : fmt::format(", among {} ranks", share_.sharers);
  return {fmt::format("{} needs {} of {} memory, but {} of this rank's limit of {} is in use "
                      "(the option {}_memory is \"{}\"{})",
                      who, size_text(need), side_, size_text(usage.used), size_text(usage.limit),
                      side_, share_.whole.to_string(), shared),
          need, usage};
}

memory_error ledger::exhausted(std::uint64_t need) const {
  memory_usage now = usage();
  return {fmt::format("out of {} memory: a buffer needs {}, and although only {} of this rank's "
                      "limit of {} is in use, the system has no more",
                      side_, size_text(need), size_text(now.used), size_text(now.limit)),
          need, now};
}

memory_pool::memory_pool(memory_kind kind, std::shared_ptr<ledger> account,
                         std::shared_ptr<gpu> source, std::shared_ptr<machine> host)
    : kind_(kind), account_(std::move(account)), source_(std::move(source)),
      host_(std::move(host)) {}

memory_pool::~memory_pool() {
  release_cache();
}

std::shared_ptr<void> memory_pool::allocate(std::size_t bytes, trimming trim) {
  if (bytes == 0)
    return nullptr;
  account_->charge(bytes);
  block got;
  try {
    got = obtain(bytes, trim);
  } catch (...) {
    account_->refund(bytes);
    throw;
  }
  if (got.start == nullptr) {
    account_->refund(bytes);
    throw account_->exhausted(bytes);
  }
  account_->confirm();
  return {got.start, [pool = shared_from_this(), got, bytes](void*) {
            pool->give_back(got);
            pool->account_->refund(bytes);
          }};
}

std::uint64_t memory_pool::cached() const {
  std::scoped_lock lock{mutex_};
  return cached_;
}

memory_pool::block memory_pool::obtain(std::size_t bytes, trimming trim) {
  if (!source_) {
    buffer_arena* arena = bytes >= smallest_in_arena ? host_->arena() : nullptr;
    void* start = arena != nullptr ? arena->allocate(bytes) : nullptr;
    return {start != nullptr ? start
                             : operator new(bytes, std::align_val_t{alignment}, std::nothrow),
            bytes};
  }
  std::size_t capacity = std::max(bytes, divide_up(bytes, alignment) * alignment);
  {
    std::scoped_lock lock{mutex_};
    auto fit = cache_.lower_bound(capacity);
    if (fit != cache_.end() && fit->first - capacity <= capacity / 8) {
      block reused{fit->second, fit->first};
      cache_.erase(fit);
      cached_ -= reused.capacity;
      return reused;
    }
  }
  memory_usage now = account_->usage();
  if (trim == trimming::allowed && cached() > now.limit - now.used)
    release_cache();
  void* start = source_->allocate(kind_, capacity);
  if (start == nullptr && cached() > 0) {
    release_cache();
    start = source_->allocate(kind_, capacity);
  }
  return {start, capacity};
}

void memory_pool::give_back(block returned) noexcept {
  if (!source_) {
    if (buffer_arena* arena = host_->arena(); arena == nullptr || !arena->release(returned.start))
      operator delete(returned.start, std::align_val_t{alignment});
    return;
  }
  std::scoped_lock lock{mutex_};
  cache_.emplace(returned.capacity, returned.start);
  cached_ += returned.capacity;
}

void memory_pool::release_cache() noexcept {
  if (host_->is_wedged())
    return;
  std::unique_lock lock{mutex_};
  std::multimap<std::size_t, void*> blocks = std::exchange(cache_, {});
  cached_ = 0;
  lock.unlock();
  for (auto [capacity, start] : blocks)
    source_->release(kind_, start);
}

} // namespace actors::detail
