#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <stdexcept>

namespace pauli {

/// A rank needed more memory than its share of the budget.
class budget_error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Heap memory for one rank, which throws `budget_error` instead of outgrowing its share.
class memory_budget : public std::pmr::memory_resource {
public:
  /// Each of the `ranks` ranks on this host has `share` bytes.
  memory_budget(std::uint64_t share, int ranks) : share_{share}, ranks_{ranks} {}

  /// The most that was allocated at once.
  std::uint64_t peak() const { return peak_; }

private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::uint64_t share_;
  int ranks_;
  std::uint64_t used_ = 0;
  std::uint64_t peak_ = 0;
};

} // namespace pauli
