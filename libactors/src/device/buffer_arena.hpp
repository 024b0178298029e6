#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include <unistd.h>

namespace actors::detail {

/// Hands out whole pages of a range that other processes can read. Any thread may use it.
class buffer_arena {
public:
  /// `memory` keeps the range mapped.
  buffer_arena(std::shared_ptr<std::byte> memory, std::size_t bytes);

  /// Null if no free run is that long.
  void* allocate(std::size_t bytes);

  /// Takes back what `allocate` gave. Returns false for any other memory.
  bool release(void* start) noexcept;

private:
  /// A run of pages, known by its offset. Neighbouring runs that are not in use are merged.
  struct run {
    std::size_t bytes = 0;
    bool is_used = false;
  };

  void drop_unused_pages() noexcept;

  std::shared_ptr<std::byte> memory_;
  std::size_t bytes_;
  pid_t owner_ = getpid();
  std::mutex mutex_;
  std::map<std::size_t, run> runs_;
  /// At most this much of the unused runs still takes memory.
  std::size_t kept_bytes_ = 0;
};

} // namespace actors::detail
