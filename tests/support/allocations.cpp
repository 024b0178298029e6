#include "support/allocations.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

void* try_allocate(std::size_t bytes, std::size_t alignment) {
  void* block = nullptr;
  bool is_had = support::on_allocation() &&
                posix_memalign(&block, std::max(alignment, sizeof(void*)), bytes) == 0;
  return is_had ? block : nullptr;
}

void* allocate(std::size_t bytes, std::size_t alignment) {
  if (void* block = try_allocate(bytes, alignment))
    return block;
  throw std::bad_alloc{};
}

[[gnu::noinline]] void release(void* block) {
  if (block != nullptr)
    support::on_release();
  std::free(block);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t bytes) {
  return allocate(bytes, alignof(std::max_align_t));
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return try_allocate(bytes, alignof(std::max_align_t));
}

void* operator new(std::size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  return try_allocate(bytes, static_cast<std::size_t>(alignment));
}

void operator delete(void* block) noexcept {
  release(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  release(block);
}

void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  release(block);
}

void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  release(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
