#include "cli/memory_budget.hpp"

#include "common/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pauli {

void* memory_budget::do_allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes > share_ - used_)
    throw budget_error{fmt::format(
        "the terms do not fit in the memory budget of {}{}; raise --cutoff or --host-memory, or "
        "set --max-terms",
        app::format_size(share_ * ranks_),
        ranks_ > 1 ? fmt::format(" ({} for each of {} ranks)", app::format_size(share_), ranks_)
                   : "")};
  void* block = std::pmr::new_delete_resource()->allocate(bytes, alignment);
  used_ += bytes;
  peak_ = std::max(peak_, used_);
  return block;
}

void memory_budget::do_deallocate(void* block, std::size_t bytes, std::size_t alignment) {
  std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
  used_ -= bytes;
}

} // namespace pauli
