#include "device/buffer_arena.hpp"

#include <algorithm>

#include <sys/mman.h>

namespace actors::detail {

namespace {

/// A program that makes and drops buffers in a loop would otherwise fault on each page every time.
constexpr std::size_t most_kept_bytes = std::size_t{32} << 20U;

} // namespace

buffer_arena::buffer_arena(std::shared_ptr<std::byte> memory, std::size_t bytes)
    : memory_(std::move(memory)), bytes_(bytes), runs_{{0, {bytes}}} {}

// A forked child shares the pages but not this account of them, so it leaves them alone.
void* buffer_arena::allocate(std::size_t bytes) {
  if (bytes > bytes_ || getpid() != owner_)
    return nullptr;
  auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  bytes = (bytes + page - 1) / page * page;
  std::scoped_lock lock{mutex_};
  auto found = std::ranges::find_if(
      runs_, [&](const auto& each) { return !each.second.is_used && each.second.bytes >= bytes; });
  if (found == runs_.end())
    return nullptr;
  auto& [offset, taken] = *found;
  if (taken.bytes > bytes)
    runs_.emplace(offset + bytes, run{taken.bytes - bytes});
  taken = {bytes, true};
  return memory_.get() + offset;
}

bool buffer_arena::release(void* start) noexcept {
  std::size_t offset =
      reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(memory_.get());
  if (offset >= bytes_)
    return false;
  if (getpid() != owner_)
    return true;
  std::scoped_lock lock{mutex_};
  auto freed = runs_.find(offset);
  freed->second.is_used = false;
  kept_bytes_ += freed->second.bytes;
  if (freed != runs_.begin() && !std::prev(freed)->second.is_used)
    --freed;
  for (auto next = std::next(freed); next != runs_.end() && !next->second.is_used;
       next = runs_.erase(next))
    freed->second.bytes += next->second.bytes;
  if (kept_bytes_ > most_kept_bytes)
    drop_unused_pages();
  return true;
}

void buffer_arena::drop_unused_pages() noexcept {
  for (auto [offset, each] : runs_)
    if (!each.is_used)
      madvise(memory_.get() + offset, each.bytes, MADV_REMOVE);
  kept_bytes_ = 0;
}

} // namespace actors::detail
