#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace check {

/// It is cleared once MPI_Init has given a level of threading that rules it out.
inline std::atomic<bool> may_calls_overlap = true;

/// What is known about MPI's handles of one kind. MPI can hand a freed handle to another thread at
/// once, so an entry is taken out before the call that may free it.
template <class Handle, class Value>
class handle_table {
public:
  /// The one table of this type. It is never destroyed, since a program may call MPI as it exits.
  static handle_table& instance() {
    static auto* table = new handle_table;
    return *table;
  }

  bool is_empty() const { return size_.load(std::memory_order_relaxed) == 0; }

  std::optional<Value> find(Handle handle) {
    std::unique_lock lock = lock_if_needed();
    if (last_found_ == nullptr || last_found_->first != handle) {
      auto found = entries_.find(handle);
      if (found == entries_.end())
        return std::nullopt;
      last_found_ = &*found;
    }
    return last_found_->second;
  }

  void put(Handle handle, const Value& value) {
    std::unique_lock lock = lock_if_needed();
    entries_.insert_or_assign(handle, value);
    size_.store(entries_.size(), std::memory_order_relaxed);
  }

  std::optional<Value> take(Handle handle) {
    std::unique_lock lock = lock_if_needed();
    last_found_ = nullptr;
    auto node = entries_.extract(handle);
    size_.store(entries_.size(), std::memory_order_relaxed);
    return node ? std::optional{node.mapped()} : std::nullopt;
  }

private:
  std::unique_lock<std::mutex> lock_if_needed() {
    return may_calls_overlap ? std::unique_lock{mutex_} : std::unique_lock<std::mutex>{};
  }

  std::mutex mutex_;
  std::unordered_map<Handle, Value> entries_;
  const std::pair<const Handle, Value>* last_found_ = nullptr;
  std::atomic<std::size_t> size_ = 0;
};

} // namespace check
