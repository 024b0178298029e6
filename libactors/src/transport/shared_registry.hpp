#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace actors::detail {

/// Hands one object to all the ranks that ask for a key, and forgets it once the last has asked.
template <class T>
class shared_registry {
public:
  /// The first of `parties` to ask calls `make`, which returns a `shared_ptr<T>`.
  template <class Make>
  std::shared_ptr<T> join(std::uint64_t key, std::size_t parties, Make make) {
    std::scoped_lock lock{mutex_};
    auto found = waiting_.find(key);
    if (found == waiting_.end())
      found = waiting_.emplace(key, entry{make(), parties}).first;
    std::shared_ptr<T> shared = found->second.shared;
    if (--found->second.parties_left == 0)
      waiting_.erase(found);
    return shared;
  }

private:
  struct entry {
    std::shared_ptr<T> shared;
    std::size_t parties_left;
  };

  std::mutex mutex_;
  std::unordered_map<std::uint64_t, entry> waiting_;
};

} // namespace actors::detail
