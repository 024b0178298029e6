#include "stacks/stack_cache.hpp"

#include "protocol/call.hpp"
#include "stacks/symbols.hpp"

#include <mutex>
#include <set>

namespace actors::detail {

namespace {

/// A recursion can make a new stack with every call.
constexpr std::size_t most_stacks = 16384;

const call_stack* shared_copy(call_stack frames) {
  struct store {
    std::mutex mutex;
    std::set<call_stack> stacks;
  };
  static auto* const all = new store;
  std::scoped_lock lock{all->mutex};
  if (all->stacks.size() >= most_stacks && !all->stacks.contains(frames))
    return nullptr;
  return &*all->stacks.insert(std::move(frames)).first;
}

std::uint64_t digest_of(const call_stack& frames) {
  std::uint64_t digest = 0;
  for (const stack_frame& each : frames)
    if (!each.function.empty())
      digest = mix(mix(digest, hash_text(each.function)), each.line);
  return digest;
}

} // namespace

kept_stack stack_cache::here() {
  raw_stack taken;
  unwind_often(taken);
  std::uint64_t key =
      hash_text({reinterpret_cast<const char*>(taken.room.data()), taken.addresses().size_bytes()});
  if (auto known = by_addresses_.find(key); known != by_addresses_.end())
    return known->second;
  if (by_addresses_.size() == most_stacks)
    by_addresses_.clear();
  call_stack frames = user_frames(taken);
  std::uint64_t digest = digest_of(frames);
  return by_addresses_[key] = {shared_copy(std::move(frames)), digest};
}

} // namespace actors::detail
