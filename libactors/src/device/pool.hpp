#pragma once

#include "device/machine.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace actors::detail {

/// One rank's account against one budget. Any thread may use it.
class ledger {
public:
  /// `side` is `host` or `device`.
  ledger(std::string side, const budget_share& share)
      : side_(std::move(side)), share_(share), usage_{share.limit(), 0, 0} {}

  const budget_share& share() const { return share_; }
  memory_usage usage() const;

  /// Throws `memory_error` if `bytes` more would be over the limit.
  void charge(std::uint64_t bytes);

  /// Notes that what was charged was also obtained, so that it counts towards the peak.
  void confirm();
  void refund(std::uint64_t bytes);

  /// Splits `work` to fit what is left.
  chunk_plan plan(const workload& work) const;

  /// The error for a memory that is full although the budget is not.
  memory_error exhausted(std::uint64_t need) const;

private:
  memory_error over_budget(const std::string& who, std::uint64_t need,
                           const memory_usage& usage) const;

  std::string side_;
  budget_share share_;
  mutable std::mutex mutex_;
  memory_usage usage_;
};

/// Whether an allocation may first hand cached blocks back to CUDA, to stay within the budget.
enum class trimming : std::uint8_t { allowed, last_resort };

/// Hands out blocks of one kind of memory, charged to a ledger. Any thread may use it.
///
/// Freeing device or pinned memory can wait for kernels that themselves wait for this rank, so
/// such blocks are kept for reuse instead. All device blocks are used in the order of the rank's
/// stream 0, which makes it safe to reuse one while work on it is still queued.
class memory_pool : public std::enable_shared_from_this<memory_pool> {
public:
  /// `source` is null for plain host memory.
  memory_pool(memory_kind kind, std::shared_ptr<ledger> account, std::shared_ptr<gpu> source,
              std::shared_ptr<machine> host);
  memory_pool(const memory_pool&) = delete;
  memory_pool& operator=(const memory_pool&) = delete;
  ~memory_pool();

  /// A block that goes back when its last owner does. It keeps the pool alive.
  std::shared_ptr<void> allocate(std::size_t bytes, trimming trim = trimming::allowed);

  /// The bytes that are kept for reuse.
  std::uint64_t cached() const;

private:
  struct block {
    void* start = nullptr;
    std::size_t capacity = 0;
  };

  block obtain(std::size_t bytes, trimming trim);
  void give_back(block returned) noexcept;
  void release_cache() noexcept;

  memory_kind kind_;
  std::shared_ptr<ledger> account_;
  std::shared_ptr<gpu> source_;
  std::shared_ptr<machine> host_;
  mutable std::mutex mutex_;
  std::multimap<std::size_t, void*> cache_;
  std::uint64_t cached_ = 0;
};

} // namespace actors::detail
