#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <vector>

namespace pauli {

/// Hands out chunks of one size. The chunk returned last, which is still in the cache, goes first.
class chunk_pool {
public:
  chunk_pool(std::size_t chunk_bytes, std::pmr::memory_resource& memory)
      : chunk_bytes_{chunk_bytes}, memory_{memory} {}
  chunk_pool(const chunk_pool&) = delete;
  chunk_pool& operator=(const chunk_pool&) = delete;
  ~chunk_pool();

  void* take() {
    if (free_.empty())
      add_slab();
    void* chunk = free_.back();
    free_.pop_back();
    return chunk;
  }

  void give_back(void* chunk) { free_.push_back(chunk); }

private:
  void add_slab();

  std::size_t chunk_bytes_;
  std::pmr::memory_resource& memory_;
  std::vector<std::span<std::byte>> slabs_;
  std::size_t slab_bytes_ = 0;
  std::vector<void*> free_;
};

} // namespace pauli
