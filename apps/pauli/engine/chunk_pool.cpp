#include "engine/chunk_pool.hpp"

#include <algorithm>

#include <sys/mman.h>

namespace pauli {

namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t cache_line = 64;

std::size_t alignment_for(std::size_t bytes) {
  return bytes >= huge_page ? huge_page : cache_line;
}

} // namespace

chunk_pool::~chunk_pool() {
  for (std::span<std::byte> slab : slabs_)
    memory_.deallocate(slab.data(), slab.size(), alignment_for(slab.size()));
}

// Each slab adds an eighth to the pool. Terms are written to thousands of chunks in turn, so large
// slabs ask for huge pages.
void chunk_pool::add_slab() {
  std::size_t bytes = std::clamp(slab_bytes_ / 8, chunk_bytes_, 8 * huge_page);
  if (bytes >= huge_page / 2)
    bytes = (bytes + huge_page - 1) / huge_page * huge_page;
  auto* slab = static_cast<std::byte*>(memory_.allocate(bytes, alignment_for(bytes)));
  slabs_.emplace_back(slab, bytes);
  slab_bytes_ += bytes;
#ifdef MADV_HUGEPAGE
  if (bytes >= huge_page)
    madvise(slab, bytes, MADV_HUGEPAGE);
#endif
  for (std::size_t index = bytes / chunk_bytes_; index-- > 0;)
    free_.push_back(slab + index * chunk_bytes_);
}

} // namespace pauli
